#include "framework/passes/rewrite.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "framework/ir/type_relations.h"
#include "framework/passes/near_misses.h"
#include "framework/passes/size_origins.h"
#include "framework/tensor_values.h"
#include "weir/error.h"

namespace weir {
namespace {

// Ends a set of rewrites that undo each other.
constexpr int kMaxRewriteDepth = 32;

TensorType NumbersOnly(TensorType type) {
  if (type.dims) std::ranges::replace_if(*type.dims, &Dim::is_named, Dim());
  return type;
}

enum class Purpose : uint8_t {
  kRunning,
  // For the backward pass, whose ops go into a Program.
  kGradients,
  // The same, while guesses about loop state may still be wrong.
  kGuessingLoopState,
};

// One walk over the graph in execution order. A replacement is walked in its turn, so small
// rewrites add up to large fusions.
class Walk {
 public:
  // Without `fold`, it only infers.
  Walk(Graph& graph, const Folder* fold, std::span<const Rewrite> rewrites,
       Purpose purpose = Purpose::kRunning)
      : graph_(graph),
        purpose_(purpose),
        fold_(fold),
        rewrites_(rewrites),
        reads_(graph.CountReads()),
        origins_([this](const std::string& name) { return IsAvailable(name); }) {}

  std::vector<NearMiss> Run() {
    for (const std::string& feed : graph_.blocks[0].inputs) {
      Define(feed, graph_.FactsOf(feed));
      if (const auto& dims = graph_.FactsOf(feed).type.dims) origins_.Offer(feed, *dims);
    }
    WalkBlock(0);
    return std::move(near_misses_);
  }

 private:
  struct Entry {
    Node node;
    int block;
    size_t position;
    bool removed = false;
  };

  void WalkBlock(int index) {
    const int outer_block = std::exchange(block_, index);
    std::deque<Entry> entries;
    std::deque<Entry>* outer_entries = std::exchange(entries_, &entries);
    const size_t outer_barrier = std::exchange(barrier_, 0);
    GraphBlock& block = graph_.blocks[index];
    for (Node& node : std::exchange(block.nodes, {})) Visit(std::move(node), 0);
    for (std::string& output : block.outputs) Resolve(output);
    for (Entry& entry : entries) {
      for (const std::string& output : entry.node.op.outputs) {
        producers_[output] = nullptr;
      }
      if (!entry.removed) block.nodes.push_back(std::move(entry.node));
    }
    for (const std::string& input : block.inputs) producers_[input] = nullptr;
    barrier_ = outer_barrier;
    entries_ = outer_entries;
    block_ = outer_block;
  }

  void Visit(Node node, int depth) {
    Op& op = node.op;
    for (std::string& input : op.inputs) Resolve(input);
    if (op.type == kConstantOp) {
      Define(op.outputs[0], Facts::Of(op.attributes.at("value").AsTensor()));
      return;
    }
    std::vector<Facts> outputs = op.blocks.empty() ? InferOutputs(op) : WalkChildren(op);
    if (graph_.ops->Get(op.type).traits.view) {
      outputs[0].is_state = graph_.FactsOf(op.inputs[0]).is_state;
    }
    for (size_t i = 0; i < outputs.size(); ++i) Define(op.outputs[i], outputs[i]);
    if (graph_.HasEffects(node)) {
      barrier_ = entries_->size() + 1;
    } else if (fold_ != nullptr && op.blocks.empty()) {
      if (RemoveIdentity(op) || Fold(node, outputs)) return;
      if (purpose_ == Purpose::kRunning) ExpressAsDimensions(op, outputs[0]);
      if (depth < kMaxRewriteDepth && ApplyRewrite(node, depth)) return;
    }
    Entry& entry = entries_->emplace_back(Entry{std::move(node), block_, entries_->size()});
    for (const std::string& output : entry.node.op.outputs) producers_[output] = &entry;
  }

  std::vector<Facts> InferOutputs(const Op& op) const {
    std::vector<const Facts*> inputs;
    inputs.reserve(op.inputs.size());
    for (const std::string& input : op.inputs) {
      inputs.push_back(input.empty() ? nullptr : &graph_.FactsOf(input));
    }
    try {
      return Infer(graph_.ops->View(op), inputs);
    } catch (const Error&) {
      // A branch may be wrong for these feeds and never taken. If it is taken, binding reports it.
      if (block_ == 0 && purpose_ != Purpose::kGuessingLoopState) throw;
      return std::vector<Facts>(op.outputs.size());
    }
  }

  // Takes the state to be like its first value, as far as no walk has shown otherwise.
  std::vector<Facts> WalkLoop(const Op& op) {
    const GraphBlock& body = graph_.blocks[op.blocks[0]];
    const auto admit = [&](size_t i, const std::string& value) {
      const TensorType type = NumbersOnly(graph_.FactsOf(value).type);
      TensorType& known = graph_.loop_state.try_emplace(body.inputs[i], type).first->second;
      return Facts{known = CommonType(known, type)};
    };
    std::vector<Facts> outputs(op.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) Define(body.inputs[i], admit(i, op.inputs[i + 1]));
    WalkBlock(op.blocks[0]);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = admit(i, body.outputs[i + 1]);
    return outputs;
  }

  // A plan assumes nothing of a loop's state, whose type may change with every iteration.
  std::vector<Facts> WalkChildren(const Op& op) {
    if (op.type == kWhileOp && purpose_ != Purpose::kRunning) return WalkLoop(op);
    for (const int child : op.blocks) WalkBlock(child);
    std::vector<Facts> outputs(op.outputs.size());
    for (size_t i = 0; op.type == kIfOp && i < outputs.size(); ++i) {
      const auto type_in = [&](int branch) {
        return graph_.FactsOf(graph_.blocks[op.blocks[branch]].outputs[i]).type;
      };
      outputs[i].type = CommonType(type_in(0), type_in(1));
    }
    return outputs;
  }

  void Define(const std::string& name, Facts facts) {
    if (facts.type.dims) {
      for (Dim& dim : *facts.type.dims) {
        if (dim.is_unknown()) dim = graph_.names.Take("?");
      }
    }
    graph_.facts[name] = std::move(facts);
  }

  void Resolve(std::string& name) const {
    const auto found = aliases_.find(name);
    if (found != aliases_.end()) name = found->second;
  }

  bool IsAvailable(const std::string& name) const {
    const auto found = producers_.find(name);
    return found == producers_.end() || (found->second != nullptr && !found->second->removed);
  }

  Entry* FindProducer(const std::string& name) const {
    const auto found = producers_.find(name);
    return found == producers_.end() ? nullptr : found->second;
  }

  void AddReads(const Op& op) {
    for (const std::string& input : op.inputs) ++reads_[input];
  }

  // Also removes the ops that nothing reads any more.
  void DropReads(const Op& op) {
    const auto is_unread = [&](const std::string& name) { return reads_[name] == 0; };
    for (std::vector<std::string> pending = op.inputs; !pending.empty();) {
      const std::string name = std::move(pending.back());
      pending.pop_back();
      Entry* entry = FindProducer(name);
      if (--reads_[name] > 0 || entry == nullptr) continue;
      const Op& producer = entry->node.op;
      if (!producer.blocks.empty() || graph_.HasEffects(entry->node) ||
          !std::ranges::all_of(producer.outputs, is_unread)) {
        continue;
      }
      entry->removed = true;
      pending.insert(pending.end(), producer.inputs.begin(), producer.inputs.end());
    }
  }

  bool RemoveIdentity(const Op& op) {
    // The output keeps the value that a persistable has now, whatever updates it later.
    if (op.type != kIdentityOp || graph_.FactsOf(op.inputs[0]).is_state) return false;
    // A gradient may be asked for, or stopped, at one of the two names alone.
    const std::vector<std::string>& kept = graph_.blocks[0].outputs;
    if (purpose_ != Purpose::kRunning && std::ranges::count(kept, op.outputs[0]) > 0) return false;
    aliases_[op.outputs[0]] = op.inputs[0];
    reads_[op.inputs[0]] += reads_[op.outputs[0]] - 1;
    return true;
  }

  bool Fold(const Node& node, const std::vector<Facts>& outputs) {
    const auto is_constant = [&](const std::string& name) {
      return name.empty() || graph_.FactsOf(name).constant.defined();
    };
    std::vector<Tensor> values;
    if (const Tensor known = ValueFromElements(outputs[0]); known.defined()) {
      values = {known};
    } else if (std::ranges::all_of(node.op.inputs, is_constant)) {
      values = (*fold_)(node, outputs);
    }
    if (values.empty()) return false;
    for (size_t i = 0; i < values.size(); ++i) Define(node.op.outputs[i], Facts::Of(values[i]));
    DropReads(node.op);
    return true;
  }

  void ExpressAsDimensions(Op& op, const Facts& output) {
    const OpDef& def = graph_.ops->Get(op.type);
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      const std::optional<Dims>& dims = graph_.FactsOf(op.inputs[i]).type.dims;
      if (def.input(i).shape_only && dims) origins_.Offer(op.inputs[i], *dims);
    }
    if (std::optional<Op> replacement = origins_.Express(op, output)) {
      AddReads(*replacement);
      DropReads(op);
      op = std::move(*replacement);
    }
  }

  bool ApplyRewrite(const Node& root, int depth) {
    const Match::ProducerOf producer_of = [&](const std::string& name) -> const Node* {
      const Entry* entry = FindProducer(name);
      const bool is_near =
          entry != nullptr && entry->block == block_ && entry->position >= barrier_;
      return is_near ? &entry->node : nullptr;
    };
    std::vector<Node> replacement;
    std::optional<NearMiss> miss;
    const auto applies = [&](const Rewrite& rewrite) {
      return Match::Find(rewrite.match, root, graph_, producer_of, [&](const Match& match) {
        const Node& anchor = rewrite.anchor.empty() ? root : match.node(rewrite.anchor);
        const std::optional<Obstacle> obstacle = FindObstacle(match, anchor);
        if (obstacle && obstacle->kind == Obstacle::kInherent) return false;
        const bool is_met = !rewrite.require || rewrite.require(match);
        if (!obstacle && is_met) {
          replacement = Replace(rewrite, match, anchor);
          return true;
        }
        if (!miss && (obstacle ? is_met : !rewrite.needs.empty())) {
          miss.emplace(rewrite, match, obstacle.value_or(Obstacle{Obstacle::kCondition}));
        }
        return false;
      });
    };
    if (std::ranges::none_of(rewrites_, applies)) {
      if (miss) near_misses_.push_back(std::move(*miss));
      return false;
    }
    for (const Node& node : replacement) AddReads(node.op);
    DropReads(root.op);
    for (Node& node : replacement) Visit(std::move(node), depth + 1);
    return true;
  }

  // What makes the rewrite unsafe, if anything.
  std::optional<Obstacle> FindObstacle(const Match& match, const Node& anchor) {
    const std::vector<const Node*> nodes = match.nodes();
    const std::vector<std::string> leaves = match.leaves();
    std::optional<Obstacle> obstacle;
    for (const Node* node : nodes) {
      if (node->op.role != anchor.op.role || node->op.outputs.size() != 1) return Obstacle{};
      const std::string& output = node->op.outputs[0];
      const std::string& library = node->preference.library;
      if (!library.empty() && library != anchor.preference.library) {
        obstacle = {Obstacle::kOtherLibrary, output};
      }
      if (node == &match.root()) continue;
      if (std::ranges::count(leaves, output) > 0) return Obstacle{};
      int64_t inside = 0;
      for (const Node* reader : nodes) inside += std::ranges::count(reader->op.inputs, output);
      if (inside != reads_[output]) obstacle = {Obstacle::kReadOutside, output};
    }
    return obstacle;
  }

  std::vector<Node> Replace(const Rewrite& rewrite, const Match& match, const Node& anchor) {
    std::vector<const Node*> nodes = match.nodes();
    std::ranges::sort(nodes, {}, [&](const Node* node) {
      return node == &match.root() ? SIZE_MAX : producers_.at(node->op.outputs[0])->position;
    });
    Op origin{.outputs = match.root().op.outputs, .name = anchor.op.name, .role = anchor.op.role};
    for (const Node* node : nodes) MergeSources(node->op, origin);
    Emitter emitter(origin, graph_.names);
    std::vector<Node> replacement;
    for (Op& op : emitter.Finish(rewrite.replace(match, emitter))) {
      replacement.push_back({std::move(op), anchor.preference});
    }
    replacement.back().op.name = anchor.op.name;
    return replacement;
  }

  Graph& graph_;
  Purpose purpose_;
  const Folder* fold_;
  std::span<const Rewrite> rewrites_;
  NameMap<int> reads_;
  // Null for the variables of a block that has ended.
  NameMap<Entry*> producers_;
  std::unordered_map<std::string, std::string> aliases_;
  SizeOrigins origins_;
  std::vector<NearMiss> near_misses_;
  std::deque<Entry>* entries_ = nullptr;
  int block_ = 0;
  // No rewrite takes in an entry before this position: an op with effects lies in between.
  size_t barrier_ = 0;
};

}  // namespace

void InferFacts(Graph& graph) { Walk(graph, nullptr, {}).Run(); }

void Optimize(Graph& graph, const Folder& fold, const Fusions& fusions) {
  // Shape arithmetic goes first: until it has, its ops count as readers and would block fusions.
  Walk(graph, &fold, {}).Run();
  graph.Prune();
  const std::vector<NearMiss> near_misses = Walk(graph, &fold, fusions.rewrites).Run();
  graph.Prune();
  NoteNearMisses(near_misses, graph);
  for (const auto& pass : fusions.passes) pass(graph);
}

void RecognizeComposites(Graph& graph, const Folder& fold, const Fusions& fusions) {
  for (bool settled = false; !settled;) {
    const auto guesses = graph.loop_state;
    Walk(graph, nullptr, {}, Purpose::kGuessingLoopState).Run();
    settled = graph.loop_state == guesses;
  }
  std::vector<Rewrite> rewrites;
  std::ranges::copy_if(fusions.rewrites, std::back_inserter(rewrites), &Rewrite::aids_gradients);
  Walk(graph, &fold, {}, Purpose::kGradients).Run();
  graph.Prune();
  Walk(graph, &fold, rewrites, Purpose::kGradients).Run();
  graph.Prune();
}

}  // namespace weir
