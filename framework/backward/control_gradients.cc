// The gradients of `if` and `while`. Both run their forward block again, next to its gradient.

#include <algorithm>
#include <utility>

#include "framework/backward/frame.h"

namespace weir {
namespace {

using Names = std::vector<std::string>;

void Extend(Names& names, const Names& more) {
  names.insert(names.end(), more.begin(), more.end());
}

// Which variables a block's outputs depend on, and whether on their elements or only their shapes.
std::unordered_map<std::string, bool> ElementsNeeded(const Graph& graph, int index) {
  std::unordered_map<std::string, bool> needed;
  const GraphBlock& block = graph.blocks[index];
  for (const std::string& output : block.outputs) needed[output] = true;
  for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
    const Op& op = node->op;
    const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
    if (std::ranges::none_of(op.outputs, is_needed)) continue;
    if (!op.blocks.empty()) {
      graph.ForEachRead(*node, [&](const std::string& name) { needed[name] = true; });
    }
    const OpDef& def = graph.ops->Get(op.type);
    for (size_t i = 0; i < op.inputs.size(); ++i) needed[op.inputs[i]] |= !def.input(i).shape_only;
  }
  return needed;
}

// The values that one variable of a loop's state has had, one after another in two vectors. For
// each value, `layout` holds its sizes, its rank and its number of elements.
struct Tape {
  std::string layout;
  // Empty if only the shapes are kept.
  std::string elements;

  Names parts() const { return elements.empty() ? Names{layout} : Names{layout, elements}; }
  // The same kind of tape in other variables, which `next` gives.
  template <typename Next>
  Tape Rebound(const Next& next) const {
    Tape tape{.layout = next()};
    if (!elements.empty()) tape.elements = next();
    return tape;
  }
};

std::string Flat(Emitter& e, const std::string& x) { return e.Call("reshape", {x, e.Ints({-1})}); }

Tape EmptyTape(Emitter& e, const std::string& like, bool with_elements) {
  const std::string zero = e.Ints({0});
  return {e.Ints({}), with_elements ? e.Call("slice", {Flat(e, like), zero, zero}) : ""};
}

Tape Pushed(Emitter& e, const Tape& tape, const std::string& value) {
  const Attributes axis = {{"axis", 0}};
  const std::string sizes = e.Call("shape", {value});
  const std::string count = Flat(e, e.Call("size", {value}));
  return {e.Call("concat", {tape.layout, sizes, e.Call("shape", {sizes}), count}, axis),
          tape.elements.empty() ? "" : e.Call("concat", {tape.elements, Flat(e, value)}, axis)};
}

// The `count` elements before `end`, which is moved back by as many. Unlike a slice, this needs no
// new binding for each position.
std::string TakeBack(Emitter& e, const std::string& vector, std::string& end,
                     const std::string& count) {
  end = e.Call("sub", {end, count});
  const std::string offsets = e.Call("range", {e.Ints({0}), count, e.Ints({1})});
  return e.Call("gather", {vector, e.Call("add", {offsets, end})});
}

// The value that ends at `ends`, which holds a position for each part of the tape. Where the tape
// has no elements, they are zeros of this dtype, or of any if it is not known.
std::string Pop(Emitter& e, const Tape& tape, Tape& ends, DType dtype) {
  const std::string count = TakeBack(e, tape.layout, ends.layout, e.Ints({1}));
  const std::string rank = TakeBack(e, tape.layout, ends.layout, e.Ints({1}));
  const std::string sizes = TakeBack(e, tape.layout, ends.layout, rank);
  if (tape.elements.empty()) {
    const Tensor zero(dtype != DType::kUnknown ? dtype : DType::kF32, {});
    return e.Call("constant_of_shape", {sizes}, {{"value", zero}});
  }
  return e.Call("reshape", {TakeBack(e, tape.elements, ends.elements, count), sizes},
                {{"allowzero", true}});
}

// Runs the loop a second time to record its state, then undoes the iterations from last to first.
// Only what the gradient of the body reads is recorded.
class LoopGradient {
 public:
  LoopGradient(const Node& node, Frame& outer)
      : node_(node),
        outer_(outer),
        pass_(outer.pass()),
        body_(pass_.forward.blocks[node.op.blocks[0]]),
        reverse_(pass_, &outer) {}

  void Run() {
    DifferentiateBody();
    const std::string iterations = Record();
    ReadTapes();

    Names inputs;
    outer_.Emit(node_, [&](Emitter& e) {
      inputs = {e.Call("greater", {iterations, e.Ints({0})})};
      Extend(inputs, first_gradients_);
      inputs.push_back(iterations);
      for (const Recorded& recorded : recorded_) {
        for (const std::string& part : recorded.tape.parts()) {
          inputs.push_back(e.Call("shape", {part}));
        }
      }
    });
    const Names results = outer_.AppendControl(node_, kWhileOp, inputs, {reverse_.block()});
    for (size_t i = 0; i < targets_.size(); ++i) outer_.Accumulate(targets_[i], results[i]);
  }

 private:
  struct Recorded {
    size_t state;
    Tape tape;
  };

  // Carries the gradients of the state, and the running totals of those of the captures.
  void DifferentiateBody() {
    const Op& op = node_.op;
    for (const std::string& input : body_.inputs) {
      reverse_.SetValue(input, pass_.result.names.Take(input));
    }
    reverse_.Recompute(op.blocks[0]);

    Names active_state;
    for (size_t i = 0; i < body_.inputs.size(); ++i) {
      if (!pass_.activity.Contains(body_.inputs[i])) continue;
      active_state.push_back(body_.inputs[i]);
      targets_.push_back(op.inputs[i + 1]);
      const std::string last = outer_.Gradient(op.outputs[i]);
      first_gradients_.push_back(
          !last.empty() ? last : outer_.Zeros(body_.inputs[i], outer_.Value(op.outputs[i]), node_));
      reverse_.Accumulate(body_.outputs[i + 1], reverse_.AddInput(body_.inputs[i] + "@GRAD"));
    }
    const Names captures = pass_.activity.Captures(node_);
    for (const std::string& capture : captures) {
      targets_.push_back(capture);
      first_gradients_.push_back(outer_.Zeros(capture, outer_.Value(capture), node_));
      reverse_.Accumulate(capture, reverse_.AddInput(capture + "@GRAD"));
    }
    Backpropagate(op.blocks[0], reverse_);

    for (const std::string& input : active_state) {
      next_gradients_.push_back(reverse_.GradientOrZeros(input, node_));
    }
    for (const std::string& capture : captures)
      next_gradients_.push_back(reverse_.Gradient(capture));
    reverse_.SetOutputs(next_gradients_);
  }

  // Returns the number of iterations.
  std::string Record() {
    const Op& op = node_.op;
    Names inputs = op.inputs;
    for (std::string& input : inputs) input = outer_.Value(input);
    const auto needed = ElementsNeeded(pass_.result, reverse_.block());
    outer_.Emit(node_, [&](Emitter& e) {
      inputs.push_back(e.Ints({0}));
      for (size_t i = 0; i < body_.inputs.size(); ++i) {
        const auto found = needed.find(reverse_.Value(body_.inputs[i]));
        if (found == needed.end()) continue;
        recorded_.push_back({i, EmptyTape(e, inputs[i + 1], found->second)});
        Extend(inputs, recorded_.back().tape.parts());
      }
    });

    Frame loop(pass_, &outer_);
    for (const std::string& input : body_.inputs) loop.SetValue(input, loop.AddInput(input));
    loop.Recompute(op.blocks[0]);
    Names outputs = body_.outputs;
    for (std::string& output : outputs) output = loop.Value(output);
    loop.Emit(node_, [&](Emitter& e) {
      outputs.push_back(e.Call("add", {loop.AddInput("iterations"), e.Ints({1})}));
      for (const auto& [state, tape] : recorded_) {
        const Tape so_far = tape.Rebound([&] { return loop.AddInput("tape"); });
        Extend(outputs, Pushed(e, so_far, loop.Value(body_.inputs[state])).parts());
      }
    });
    loop.SetOutputs(outputs);

    const Names results = outer_.AppendControl(node_, kWhileOp, inputs, {loop.block()});
    auto next = results.begin() + std::ssize(body_.inputs);
    const std::string iterations = *next++;
    for (Recorded& recorded : recorded_) {
      recorded.tape = recorded.tape.Rebound([&] { return *next++; });
    }
    return iterations;
  }

  // Completes the reverse loop's body: puts the ops that restore the state in front.
  void ReadTapes() {
    const size_t rest = pass_.result.blocks[reverse_.block()].nodes.size();
    Names outputs;
    std::vector<std::pair<std::string, std::string>> restored;
    reverse_.Emit(node_, [&](Emitter& e) {
      const std::string left = e.Call("sub", {reverse_.AddInput("iterations"), e.Ints({1})});
      outputs = {e.Call("greater", {left, e.Ints({0})})};
      Extend(outputs, next_gradients_);
      outputs.push_back(left);
      for (const auto& [state, tape] : recorded_) {
        Tape ends = tape.Rebound([&] { return reverse_.AddInput("tape_end"); });
        const std::string& input = body_.inputs[state];
        const DType dtype = pass_.activity.Contains(input)
                                ? pass_.activity.DTypeOf(input)
                                : pass_.forward.FactsOf(input).type.dtype;
        restored.emplace_back(Pop(e, tape, ends, dtype), reverse_.Value(input));
        Extend(outputs, ends.parts());
      }
    });
    for (const auto& [value, name] : restored) reverse_.AppendAlias(value, name);
    std::vector<Node>& nodes = pass_.result.blocks[reverse_.block()].nodes;
    std::rotate(nodes.begin(), nodes.begin() + static_cast<ptrdiff_t>(rest), nodes.end());
    reverse_.SetOutputs(outputs);
  }

  const Node& node_;
  Frame& outer_;
  BackwardPass& pass_;
  const GraphBlock& body_;
  Frame reverse_;
  // For each gradient that the reverse loop carries: whose it is in the end, its first value, and
  // its value after one iteration.
  Names targets_;
  Names first_gradients_;
  Names next_gradients_;
  std::vector<Recorded> recorded_;
};

}  // namespace

void DifferentiateIf(const Node& node, Frame& frame) {
  BackwardPass& pass = frame.pass();
  const Op& op = node.op;
  const Names captures = pass.activity.Captures(node);
  if (captures.empty()) return;
  std::vector<int> branches;
  for (const int child : op.blocks) {
    Frame branch(pass, &frame);
    branch.Recompute(child);
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      const std::string gradient = frame.Gradient(op.outputs[i]);
      if (!gradient.empty()) branch.Accumulate(pass.forward.blocks[child].outputs[i], gradient);
    }
    Backpropagate(child, branch);
    Names outputs = captures;
    for (std::string& output : outputs) output = branch.GradientOrZeros(output, node);
    branch.SetOutputs(std::move(outputs));
    branches.push_back(branch.block());
  }
  const Names results = frame.AppendControl(node, kIfOp, {frame.Value(op.inputs[0])}, branches);
  for (size_t i = 0; i < captures.size(); ++i) frame.Accumulate(captures[i], results[i]);
}

void DifferentiateWhile(const Node& node, Frame& frame) { LoopGradient(node, frame).Run(); }

}  // namespace weir
