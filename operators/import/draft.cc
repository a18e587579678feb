#include "operators/import/draft.h"

#include <algorithm>
#include <utility>

#include "operators/builtins.h"
#include "operators/defs/dtype_attribute.h"
#include "weir/error.h"

namespace weir {
namespace {

// What holds whichever branch runs.
TensorType CommonType(const TensorType& a, const TensorType& b) {
  TensorType type(a.dtype != DType::kUnknown ? a.dtype : b.dtype);
  if (a.dims && b.dims && a.dims->size() == b.dims->size()) type.dims = Dims(a.dims->size());
  return type;
}

// Shape rules need the ranks of all inputs, but a dtype follows without them.
DType OutputDType(const OpView& view, const std::vector<const Facts*>& inputs) {
  const std::string& type = view.op().type;
  if (type == "constant_of_shape") return view.attribute("value").AsTensor().dtype();
  if (type == "shape" || type == "size" || type.starts_with("arg_")) return DType::kI64;
  if (type == "top_k_indices" || type == "suppress_boxes") return DType::kI64;
  if (type == "random_uniform") return DType::kF64;
  if (type == "bit_cast") return DTypeAttribute(view, "to");
  if (!view.def().traits.elementwise) return inputs[0]->type.dtype;
  // An elementwise op gives the same dtype for scalars.
  std::vector<Facts> scalars;
  scalars.reserve(inputs.size());
  std::vector<const Facts*> operands;
  for (const Facts* input : inputs) {
    const bool any_will_do = type == kCastOp;
    scalars.push_back({TensorType(any_will_do ? DType::kF32 : input->type.dtype, {})});
    operands.push_back(&scalars.back());
  }
  return Infer(view, operands)[0].type.dtype;
}

bool PassesWeightOn(const OpDef& def) {
  return def.traits.view || def.name == "transpose" || def.name == "dropout" || def.name == kCastOp;
}

bool CanBeParameter(const Tensor& tensor) {
  return IsFloat(tensor.dtype()) && tensor.shape().rank() > 0;
}

}  // namespace

void Draft::AddInput(int block, const std::string& name, const TensorType& type) {
  model_.program.AddInput(block, {name, type});
  facts_[name] = {type};
}

void Draft::SetOutputs(int block, std::vector<Variable> outputs) {
  model_.program.SetOutputs(block, std::move(outputs));
}

void Draft::AddInitializer(const std::string& name, const Tensor& value) {
  initializers_.push_back(name);
  model_.scope.Set(name, value);
  facts_[name] = Facts::Of(value);
}

void Draft::Append(int block, std::vector<Op> ops) {
  for (Op& op : ops) ops_.push_back({block, std::move(op)});
}

const Facts& Draft::FactsOf(const std::string& name) {
  while (!facts_.contains(name) && inferred_ops_ < ops_.size()) {
    const Op& op = ops_[inferred_ops_++].op;
    std::vector<Facts> outputs = InferOutputs(op);
    for (size_t i = 0; i < outputs.size(); ++i) facts_[op.outputs[i]] = std::move(outputs[i]);
  }
  return facts_[name];
}

std::vector<Facts> Draft::InferOutputs(const Op& op) {
  if (op.type == kConstantOp) return {Facts::Of(op.attributes.at("value").AsTensor())};
  std::vector<const Facts*> inputs;
  for (const std::string& name : op.inputs)
    inputs.push_back(name.empty() ? nullptr : &facts_[name]);
  std::vector<Facts> outputs(op.outputs.size());
  // Shape rules count on the verifier, which refuses such an op only later.
  const OpDef& def = KnownOps().Get(op.type);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == nullptr && !def.input(i).optional) return outputs;
  }
  if (op.type == kIdentityOp) return {*inputs[0]};
  if (!op.blocks.empty()) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto branch = [&](size_t index) {
        return facts_[model_.program.block(op.blocks[index]).outputs[i].name].type;
      };
      if (op.type == kIfOp) {
        outputs[i].type = CommonType(branch(0), branch(1));
      } else {
        // What a rule declares for a loop's state holds in every iteration.
        outputs[i].type = model_.program.block(op.blocks[0]).inputs[i].type;
      }
    }
    return outputs;
  }
  const OpView view = KnownOps().View(op);
  try {
    for (Facts& output : outputs) output.type.dtype = OutputDType(view, inputs);
    std::vector<Facts> inferred = Infer(view, inputs);
    return inferred[0].type.dtype != DType::kUnknown ? inferred : outputs;
  } catch (const Error&) {
    // The op may lie in a branch that never runs. If it does run, the executor reports it.
    return outputs;
  }
}

std::unordered_set<std::string> Draft::FindWeights() const {
  std::unordered_set<std::string> weights;
  for (auto placed = ops_.rbegin(); placed != ops_.rend(); ++placed) {
    const Op& op = placed->op;
    const OpDef& def = KnownOps().Get(op.type);
    if (PassesWeightOn(def) && weights.contains(op.outputs[0])) weights.insert(op.inputs[0]);
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      if (def.input(i).weight) weights.insert(op.inputs[i]);
    }
  }
  return weights;
}

Model Draft::Finish() {
  const std::unordered_set<std::string> weights = FindWeights();
  const auto is_parameter = [&](const std::string& name, const Tensor& value) {
    return CanBeParameter(value) && weights.contains(name);
  };
  const auto add_persistable = [&](const std::string& name, const Tensor& value) {
    model_.program.AddPersistable(
        {name, TensorType::Of(value.dtype(), value.shape()), is_parameter(name, value)});
  };
  for (const std::string& name : initializers_) add_persistable(name, model_.scope.Get(name));
  for (auto& [block, op] : ops_) {
    if (op.type == kConstantOp && op.sources[0].type == "Constant") {
      const Tensor& value = op.attributes.at("value").AsTensor();
      if (is_parameter(op.outputs[0], value)) {
        model_.scope.Set(op.outputs[0], value);
        add_persistable(op.outputs[0], value);
        continue;
      }
    }
    model_.program.AppendOp(block, std::move(op));
  }
  return std::move(model_);
}

}  // namespace weir
