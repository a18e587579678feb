#include "framework/ir/verifier.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "framework/ir/marker.h"
#include "framework/ir/name_map.h"
#include "framework/ir/op_def.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

void RequireSameKind(const Attribute& given, const Attribute& model) {
  std::visit(
      [&]<typename T>(const T&) {
        if constexpr (std::is_same_v<T, bool>) given.AsBool();
        if constexpr (std::is_same_v<T, int64_t>) given.AsInt();
        if constexpr (std::is_same_v<T, double>) given.AsFloat();
        if constexpr (std::is_same_v<T, std::string>) given.AsString();
        if constexpr (std::is_same_v<T, Attribute::Ints>) given.AsInts();
        if constexpr (std::is_same_v<T, Attribute::Floats>) given.AsFloats();
        if constexpr (std::is_same_v<T, Attribute::Strings>) given.AsStrings();
        if constexpr (std::is_same_v<T, Tensor>) {
          if (!given.AsTensor().defined()) Fail("it is an absent tensor. Give it a value.");
        }
      },
      model.value());
}

void CheckAttributes(const Op& op, const OpDef& def) {
  for (const auto& [name, value] : op.attributes) {
    const AttributeDef* declared = def.FindAttribute(name);
    if (declared == nullptr && name != kUseMkldnnAttribute) {
      std::vector<std::string> known = {kUseMkldnnAttribute};
      for (const AttributeDef& attribute : def.attributes) known.push_back(attribute.name);
      Fail("it has no attribute {}. Its attributes are {}.", Quoted(name), QuotedList(known));
    }
    try {
      RequireSameKind(value, declared != nullptr ? declared->default_value : Attribute(false));
    } catch (const Error& error) {
      Fail("the attribute {} is of the wrong kind: {}", Quoted(name), error.what());
    }
  }
  for (const AttributeDef& attribute : def.attributes) {
    if (attribute.required && !op.attributes.contains(attribute.name)) {
      Fail("the attribute {} is missing. Add it.", Quoted(attribute.name));
    }
  }
}

void CheckOperandCounts(const Op& op, const OpDef& def) {
  const bool variadic = !def.inputs.empty() && def.inputs.back().variadic;
  if (op.inputs.size() > def.inputs.size() && !variadic) {
    Fail("it has {} inputs. Give it at most {}.", op.inputs.size(), def.inputs.size());
  }
  for (size_t i = 0; i < std::max(op.inputs.size(), def.inputs.size()); ++i) {
    const InputDef& input = def.input(i);
    const bool may_be_absent = input.optional && (!input.variadic || i >= op.inputs.size());
    if (!OpView(op, def).has_input(i) && !may_be_absent) {
      Fail("input {} ({}) is missing. Name a variable there.", i, input.name);
    }
  }
  if (def.outputs != OpDef::kAnyCount && std::cmp_not_equal(op.outputs.size(), def.outputs)) {
    Fail("it has {} outputs. Give it {}.", op.outputs.size(), def.outputs);
  }
  if (op.outputs.empty() && !def.has_effects() && op.type != kIfOp) {
    Fail("it has no output. Give it one, or remove it.");
  }
  if (op.type == kMarkerOp && op.outputs.size() > 1) {
    Fail("it has {} outputs. Give it one, or none.", op.outputs.size());
  }
  if (std::cmp_not_equal(op.blocks.size(), def.blocks)) {
    Fail("it has {} blocks. Give it {}.", op.blocks.size(), def.blocks);
  }
}

void CheckDeclaredType(const std::string& name, const TensorType& type) {
  if (!type.dims) return;
  const auto is_negative = [](const Dim& dim) { return dim.is_number() && dim.value() < 0; };
  if (type.dims->size() > Shape::kMaxRank || std::ranges::any_of(*type.dims, is_negative)) {
    Fail("{} is declared as {}. Use at most {} axes, none of negative size.", Quoted(name),
         ToString(type), Shape::kMaxRank);
  }
}

class Verifier {
 public:
  Verifier(const Program& program, const OpRegistry& ops)
      : program_(program), ops_(ops), owned_(program.blocks().size()) {}

  void Run() {
    CheckOpTypes();
    At(0, VerifyError::kInputs, [&] {
      for (const Persistable& persistable : program_.persistables()) {
        CheckDeclaredType(persistable.name, persistable.type);
        Define(persistable.name);
        persistables_.insert(persistable.name);
      }
    });
    CheckBlock(0, 0);
  }

 private:
  // Lists every unknown type at once, so that nobody has to find them one run at a time.
  void CheckOpTypes() const {
    std::map<std::string, const Op*> unknown;
    std::pair<int, int> first;
    for (int block = 0; std::cmp_less(block, program_.blocks().size()); ++block) {
      const std::vector<Op>& ops = program_.block(block).ops;
      for (int index = 0; std::cmp_less(index, ops.size()); ++index) {
        const OpDef* def = ops_.Find(ops[index].type);
        if (def != nullptr && !def->traits.internal) continue;
        if (unknown.empty()) first = {block, index};
        unknown.emplace(ops[index].type, &ops[index]);
      }
    }
    if (unknown.empty()) return;
    std::string message =
        "unsupported op types. Load their plugin, or replace them with ones that `weir ops` lists.";
    for (const auto& [type, op] : unknown) {
      message += fmt::format("\n  {}.{}", Describe(*op), DidYouMean(type, ops_.PublicTypes()));
    }
    throw VerifyError(message, first.first, first.second);
  }

  template <typename Check>
  void At(int block, int op, const Check& check) const {
    try {
      check();
    } catch (const VerifyError&) {
      throw;
    } catch (const Error& error) {
      std::string place = fmt::format("the {} of block {}",
                                      op == VerifyError::kInputs ? "inputs" : "outputs", block);
      if (op >= 0) {
        place =
            fmt::format("{} (block {}, op {})", Describe(program_.block(block).ops[op]), block, op);
      }
      throw VerifyError(place + ": " + error.what(), block, op);
    }
  }

  void Define(const std::string& name) {
    if (name.empty()) Fail("a variable has no name. Give it one.");
    if (!is_visible_.try_emplace(name, true).second) {
      Fail("{} is written twice. Give each value a name of its own.", Quoted(name));
    }
  }

  void Use(const std::string& name) const {
    if (const auto defined = is_visible_.find(name); defined != is_visible_.end()) {
      if (defined->second) return;
      Fail("{} belongs to another block. Make it an output of that block.", Quoted(name));
    }
    std::vector<std::string> candidates;
    for (const auto& [other, is_visible] : is_visible_) {
      if (is_visible) candidates.push_back(other);
    }
    std::ranges::sort(candidates);
    Fail("{} is read before it is written.{} Define it earlier.", Quoted(name),
         DidYouMean(name, candidates));
  }

  void CheckBlock(int index, int depth) {
    const Block& block = program_.block(index);
    At(index, VerifyError::kInputs, [&] {
      for (const Variable& input : block.inputs) {
        CheckDeclaredType(input.name, input.type);
        Define(input.name);
      }
    });
    for (int op = 0; std::cmp_less(op, block.ops.size()); ++op) {
      At(index, op, [&] { CheckOp(block.ops[op], index, depth); });
    }
    CheckMarkerPairs(index);
    At(index, VerifyError::kOutputs, [&] {
      for (const Variable& output : block.outputs) Use(output.name);
    });
    for (const Variable& input : block.inputs) is_visible_[input.name] = false;
    for (const Op& op : block.ops) {
      if (op.type == kMarkerOp) continue;
      for (const std::string& output : op.outputs) is_visible_[output] = false;
    }
  }

  void CheckMarkerPairs(int block) const {
    const std::vector<Op>& ops = program_.block(block).ops;
    std::map<Phase, int> begun_at;
    for (int index = 0; std::cmp_less(index, ops.size()); ++index) {
      if (ops[index].type != kMarkerOp) continue;
      At(block, index, [&] {
        const auto [phase, begins] = MarkerOf(ops[index]);
        if (begins && !begun_at.emplace(phase, index).second) {
          Fail("the {} phase has begun already, at {}. End it first, with marker_pos = \"E\".",
               NameOf(phase), Quoted(ops[begun_at[phase]].name));
        }
        if (!begins && begun_at.erase(phase) == 0) {
          Fail(
              "it ends a {} phase that has not begun. Put a marker with marker_pos = \"B\" "
              "before it, in the same block.",
              NameOf(phase));
        }
      });
    }
    if (begun_at.empty()) return;
    At(block, begun_at.begin()->second, [&] {
      Fail(
          "it begins a {} phase that never ends. Put a marker with marker_pos = \"E\" after it, "
          "in the same block.",
          NameOf(begun_at.begin()->first));
    });
  }

  void CheckUpdates(const Op& op, const OpDef& def) const {
    std::unordered_set<std::string> updated;
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      const std::string& name = op.inputs[i];
      if (!def.input(i).updated || name.empty()) continue;
      if (!persistables_.contains(name)) {
        Fail("it updates {}, which is not a persistable. Declare it as one.", Quoted(name));
      }
      if (!updated.insert(name).second) {
        Fail("it updates {} twice. Give it two persistables.", Quoted(name));
      }
    }
  }

  void CheckOp(const Op& op, int block, int depth) {
    const OpDef& def = ops_.Get(op.type);
    CheckOperandCounts(op, def);
    CheckAttributes(op, def);
    for (const std::string& input : op.inputs) {
      if (!input.empty()) Use(input);
    }
    CheckUpdates(op, def);
    if (op.type == kMarkerOp) return;
    for (const int child : op.blocks) {
      if (program_.block(child).parent != block || owned_[child]) {
        Fail("it cannot own block {}. Give it a block of its own whose parent is block {}.", child,
             block);
      }
      if (depth == kMaxBlockDepth) Fail("blocks nest deeper than {}. Flatten them.", depth);
      owned_[child] = true;
      CheckSignature(op, program_.block(child));
      CheckBlock(child, depth + 1);
    }
    for (const std::string& output : op.outputs) Define(output);
  }

  static void CheckSignature(const Op& op, const Block& child) {
    const bool is_loop = op.type == kWhileOp;
    const size_t state = op.inputs.size() - 1;
    if (is_loop && op.outputs.size() != state) {
      Fail("it has {} outputs. Give it one for each of its {} state inputs.", op.outputs.size(),
           state);
    }
    const size_t results = op.outputs.size() + (is_loop ? 1 : 0);
    if (child.inputs.size() != state || child.outputs.size() != results) {
      Fail("its block has {} inputs and {} outputs. Give it {} and {}{}.", child.inputs.size(),
           child.outputs.size(), state, results, is_loop ? ", the next condition first" : "");
    }
  }

  const Program& program_;
  const OpRegistry& ops_;
  std::vector<bool> owned_;
  std::unordered_set<std::string> persistables_;
  // Has an entry for each variable that has been defined.
  NameMap<bool> is_visible_;
};

}  // namespace

void Verify(const Program& program, const OpRegistry& ops) { Verifier(program, ops).Run(); }

}  // namespace weir
