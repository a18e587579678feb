#pragma once

#include <functional>
#include <map>
#include <string>

#include "framework/ir/term.h"
#include "operators/import/onnx/node_context.h"

namespace weir::onnx_import {

// Writes one ONNX node as Weir ops, and returns the variable that stands for its first output.
// To refuse the node, it fails with a phrase that reads on from the op type: "with p = 3".
using Rule = std::function<std::string(NodeContext&)>;
// By ONNX op type. Outside the standard domain, the domain and a dot come first.
using Rules = std::map<std::string, Rule, std::less<>>;

const Rules& AllRules();
// One of those, or a plugin's. Empty if there is none.
Rule FindRule(const std::string& type);

// Reads the node by the rule of another op type.
std::string Apply(const std::string& type, NodeContext& node);

void AddContribAttentionRules(Rules& rules);
void AddContribQuantizedRules(Rules& rules);
void AddContribRules(Rules& rules);
void AddControlRules(Rules& rules);
void AddDeterminantRule(Rules& rules);
void AddEinsumRule(Rules& rules);
void AddElementwiseRules(Rules& rules);
void AddImageRules(Rules& rules);
void AddLayerRules(Rules& rules);
void AddNormalizationRules(Rules& rules);
void AddQuantizedRules(Rules& rules);
void AddRandomRules(Rules& rules);
void AddRecurrentRules(Rules& rules);
void AddReductionRules(Rules& rules);
void AddScanRules(Rules& rules);
void AddSelectionRules(Rules& rules);
void AddSequenceRules(Rules& rules);
void AddSignalRules(Rules& rules);
void AddTensorRules(Rules& rules);
void AddTransformerRules(Rules& rules);

// The rule of an op that is the same in Weir. It passes on the named attributes, as the kind that
// Weir's op declares; their defaults must be ONNX's.
Rule SameAs(std::string type, size_t required_inputs, size_t optional_inputs = 0,
            Names attributes = {});
Attributes CopyAttributes(NodeContext& node, const std::string& type, const Names& names);

// The same, along with the attributes of a convolution's or a pooling's window.
Attributes WindowAttributes(NodeContext& node, const std::string& type, Names names);
std::string MaxPoolIndices(NodeContext& node, const Attributes& window);

// What is evident about a result of the node's sub-graph, or else declared.
TensorType ResultType(NodeContext& node, const std::string& result, const TensorType& declared);

// Spreads the range of x and 0 over the values of a u8.
struct Quantization {
  Term steps;
  Term scale;
  Term zero_point;
};
Quantization QuantizeByRange(const Term& x);
// As i32, less the input that is its zero point, if the node has that.
Term Centered(NodeContext& node, const Term& x, size_t zero_point);

// The rule that applies a formula to the first input as f32 or f64, and casts the result back.
Rule InFloats(std::string (*formula)(NodeContext&, const std::string& x, DType dtype));

// An i64 vector of the first input's axes, from `first` to the last.
std::string AxesFrom(NodeContext& node, int64_t first);

std::string CastTo(NodeContext& node, const std::string& value, DType dtype);

}  // namespace weir::onnx_import
