#include "operators/import/onnx/changes.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "framework/ir/op_def.h"
#include "framework/ir/program_names.h"
#include "operators/import/onnx/converter.h"
#include "operators/import/onnx/parse.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

[[noreturn]] void FailAsOther(const std::string& symptom) {
  Fail("it is not the model that was trained, as {}. Give the file that the model was loaded from.",
       symptom);
}

class Comparison {
 public:
  Comparison(const Model& trained, const ByteSource& source, const TypeOf& type_of)
      : trained_(trained), type_of_(type_of), parsed_(ParseModel(source)) {
    if (parsed_.has_inlined_functions) {
      Fail("it calls functions of its own. Remove those with onnx.inliner, or save as .weir.");
    }
    original_ = Convert(parsed_, &origins_);
    for (const Persistable& persistable : trained.program.persistables()) {
      stored_.insert(persistable.name);
    }
    for (const Block& block : trained.program.blocks()) {
      for (const Op& op : block.ops) {
        if (!op.outputs.empty()) writers_[op.outputs[0]] = &op;
      }
    }
  }

  Changes Run() {
    CompareSignatures();
    for (const Persistable& persistable : original_.program.persistables()) {
      if (!stored_.contains(persistable.name)) {
        FailAsOther(fmt::format("only it has the tensor {}", Quoted(persistable.name)));
      }
      Store(persistable.name, original_.scope.Get(persistable.name));
    }
    CompareBlock(0);
    for (const Variable& output : trained_.program.outputs()) {
      if (reshaped_.contains(output.name)) changes_.types[{0, output.name}] = output.type;
    }
    changes_.data_files = parsed_.data_files;
    return std::move(changes_);
  }

 private:
  void CompareSignatures() const {
    const std::vector<std::string> outputs = NamesOf(original_.program.outputs());
    if (outputs != NamesOf(trained_.program.outputs())) {
      FailAsOther("its outputs are " + QuotedList(outputs));
    }
    for (const Variable& input : original_.program.inputs()) {
      if (std::ranges::count(trained_.program.inputs(), input) == 0) {
        FailAsOther(
            fmt::format("it has the input {} {}", Quoted(input.name), ToString(input.type)));
      }
    }
  }

  // `before` is absent if the source does not store this value.
  void Store(const std::string& name, const Tensor& before) {
    const Tensor value = trained_.scope.Get(name);
    changes_.tensors[origins_.values.at(name)] = value;
    if (!before.defined()) return;
    if (before.dtype() != value.dtype()) {
      FailAsOther(
          fmt::format("its {} is {}, not {}", Quoted(name), ToString(before), ToString(value)));
    }
    if (before.shape() == value.shape() && !IsChangedList(before, value)) return;
    reshaped_.insert(name);
    changes_.types[origins_.values.at(name)] = TensorType::Of(value.dtype(), value.shape());
  }

  static bool IsChangedList(const Tensor& before, const Tensor& now) {
    return now.dtype() == DType::kI64 && now.size() <= int64_t{Shape::kMaxRank} &&
           Attribute(before) != Attribute(now);
  }

  // Returns whether the shape of one of its results may have changed.
  bool CompareBlock(int index) {
    const Block& block = original_.program.block(index);
    for (const Op& op : block.ops) {
      bool reshaped = false;
      for (const int child : op.blocks) reshaped |= CompareBlock(child);
      if (IsNowStored(op)) {
        Store(op.outputs[0], op.type == kConstantOp ? op.attributes.at("value").AsTensor()
                                                    : original_.scope.Find(op.inputs[0]));
        continue;
      }
      reshaped |= CompareOp(op);
      for (const std::string& output : op.outputs) {
        if (!reshaped) continue;
        reshaped_.insert(output);
        const auto origin = origins_.values.find(output);
        if (origin != origins_.values.end()) changes_.types[origin->second] = type_of_(output);
      }
    }
    return std::ranges::any_of(
        block.outputs, [&](const Variable& output) { return reshaped_.contains(output.name); });
  }

  bool IsNowStored(const Op& op) const {
    const std::string& node = op.sources[0].type;
    return (node == "Constant" || node == "Identity") && stored_.contains(op.outputs[0]);
  }

  // Returns whether the shape of one of its inputs may have changed.
  bool CompareOp(const Op& op) {
    const auto found = writers_.find(op.outputs[0]);
    if (found == writers_.end()) FailAsOther("only it has " + Describe(op));
    const Op& now = *found->second;
    Attributes attributes = now.attributes;
    attributes.erase(kUseMkldnnAttribute);
    if (now.type != op.type || now.outputs != op.outputs || attributes != op.attributes ||
        now.inputs.size() != op.inputs.size()) {
      FailAsOther(fmt::format("its {} differs", Describe(op)));
    }
    bool reshaped = false;
    for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
      if (now.inputs[slot] != op.inputs[slot]) Rewire(op, slot, now.inputs[slot]);
      reshaped |= reshaped_.contains(now.inputs[slot]);
    }
    return reshaped;
  }

  void Rewire(const Op& op, size_t slot, const std::string& tensor) {
    if (!stored_.contains(tensor) || origins_.values.contains(tensor)) {
      FailAsOther(fmt::format("its {} reads {}", Describe(op), Quoted(op.inputs[slot])));
    }
    const Node& node = *origins_.nodes.at(op.name);
    const Tensor value = trained_.scope.Get(tensor);
    changes_.new_tensors[tensor] = value;
    changes_.rewirings.push_back({node.origin, InputOf(node, op, slot), tensor});
    const Tensor before = original_.scope.Find(op.inputs[slot]);
    if (!before.defined() || before.shape() != value.shape() || IsChangedList(before, value)) {
      reshaped_.insert(tensor);
    }
  }

  // The node's input that an input of one of its ops stands for.
  size_t InputOf(const Node& node, const Op& op, size_t slot) const {
    const auto origin = origins_.values.find(op.inputs[slot]);
    // Gemm's scaled bias is no value of the file.
    if (origin == origins_.values.end()) {
      Fail(
          "the {} node {} cannot take its new tensor. Export the model without scale factors "
          "there.",
          node.type, Quoted(op.sources[0].name));
    }
    const std::string& name = origin->second.name;
    if (slot < node.inputs.size() && node.inputs[slot] == name) return slot;
    return std::ranges::find(node.inputs, name) - node.inputs.begin();
  }

  const Model& trained_;
  const TypeOf& type_of_;
  const ParsedModel parsed_;
  Origins origins_;
  Model original_;
  // Of the trained model.
  std::unordered_set<std::string> stored_;
  std::unordered_map<std::string, const Op*> writers_;
  // The variables whose shapes may differ between the two.
  std::unordered_set<std::string> reshaped_;
  Changes changes_;
};

}  // namespace

Changes FindChanges(const Model& trained, const ByteSource& source, const TypeOf& type_of) {
  return Comparison(trained, source, type_of).Run();
}

}  // namespace weir::onnx_import
