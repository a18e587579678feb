#include "operators/import/onnx/rules.h"

#include <utility>

#include "operators/builtins.h"
#include "operators/registry.h"

namespace weir::onnx_import {

const Rules& AllRules() {
  static const Rules all = [] {
    Rules rules;
    for (const auto add : {AddContribAttentionRules,
                           AddContribQuantizedRules,
                           AddContribRules,
                           AddControlRules,
                           AddDeterminantRule,
                           AddEinsumRule,
                           AddElementwiseRules,
                           AddImageRules,
                           AddLayerRules,
                           AddNormalizationRules,
                           AddQuantizedRules,
                           AddRandomRules,
                           AddRecurrentRules,
                           AddReductionRules,
                           AddScanRules,
                           AddSelectionRules,
                           AddSequenceRules,
                           AddSignalRules,
                           AddTensorRules,
                           AddTransformerRules}) {
      add(rules);
    }
    return rules;
  }();
  return all;
}

Rule FindRule(const std::string& type) {
  if (const auto own = AllRules().find(type); own != AllRules().end()) return own->second;
  const Registry& registry = CurrentRegistry();
  const auto added = registry.plugin_onnx_ops.find(type);
  if (added == registry.plugin_onnx_ops.end()) return {};
  return [&def = registry.ops.Get(added->second)](NodeContext& node) {
    Names attributes;
    for (const AttributeDef& attribute : def.attributes) attributes.push_back(attribute.name);
    const size_t count = def.outputs == OpDef::kAnyCount ? node.output_count() : def.outputs;
    const Names results = node.CallForMany(count, def.name, node.inputs(0, node.input_count()),
                                           CopyAttributes(node, def.name, attributes));
    for (size_t i = 1; i < count; ++i) node.SetOutput(i, results[i]);
    return results.empty() ? std::string() : results[0];
  };
}

std::string Apply(const std::string& type, NodeContext& node) { return AllRules().at(type)(node); }

Rule SameAs(std::string type, size_t required_inputs, size_t optional_inputs, Names attributes) {
  return [type = std::move(type), required_inputs, optional_inputs,
          attributes = std::move(attributes)](NodeContext& node) {
    return node.Call(type, node.inputs(required_inputs, optional_inputs),
                     CopyAttributes(node, type, attributes));
  };
}

Attributes CopyAttributes(NodeContext& node, const std::string& type, const Names& names) {
  Attributes attributes;
  for (const std::string& name : names) {
    const AttributeDef& def = *KnownOps().Get(type).FindAttribute(name);
    if (!node.has(name) && !def.required) continue;
    const Attribute::Value& kind = def.default_value.value();
    if (std::holds_alternative<bool>(kind)) {
      attributes[name] = node.integer(name) != 0;
    } else if (std::holds_alternative<int64_t>(kind)) {
      attributes[name] = node.integer(name);
    } else if (std::holds_alternative<double>(kind)) {
      attributes[name] = double{node.number(name)};
    } else if (std::holds_alternative<std::string>(kind)) {
      attributes[name] = node.text(name);
    } else if (std::holds_alternative<Tensor>(kind)) {
      attributes[name] = node.tensor(name);
    } else if (std::holds_alternative<Attribute::Floats>(kind)) {
      const std::vector<float> numbers = node.numbers(name);
      attributes[name] = Attribute::Floats(numbers.begin(), numbers.end());
    } else if (std::holds_alternative<Attribute::Strings>(kind)) {
      attributes[name] = node.texts(name);
    } else {
      attributes[name] = node.integers(name);
    }
  }
  return attributes;
}

Rule InFloats(std::string (*formula)(NodeContext&, const std::string& x, DType dtype)) {
  return [formula](NodeContext& node) {
    const DType dtype = node.dtype(0);
    if (IsFloat(dtype) && SizeOf(dtype) >= sizeof(float))
      return formula(node, node.input(0), dtype);
    // Sums of squares and of exponentials soon overflow f16.
    const DType wide = IsFloat(dtype) ? DType::kF32 : DType::kF64;
    return CastTo(node, formula(node, CastTo(node, node.input(0), wide), wide), dtype);
  };
}

std::string AxesFrom(NodeContext& node, int64_t first) {
  std::optional<int64_t> end = first < 0 ? 0 : node.rank(0);
  if (end && first >= -int64_t{Shape::kMaxRank}) {
    std::vector<int64_t> axes;
    for (int64_t axis = first; axis < *end; ++axis) axes.push_back(axis);
    return node.Ints(axes);
  }
  const std::string rank = node.Call("size", {node.Call("shape", {node.input(0)})});
  return node.Call("range", {node.Constant(Tensor::Scalar(first)), rank,
                             node.Constant(Tensor::Scalar(int64_t{1}))});
}

std::string CastTo(NodeContext& node, const std::string& value, DType dtype) {
  return node.Call(kCastOp, {value}, {{"to", std::string(ToString(dtype))}});
}

}  // namespace weir::onnx_import
