#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/operators/cases/notation.h"

// The ops as their definitions state them: plain loops in double precision, with their own shape
// arithmetic and defaults. Nothing here may call Weir's ops, shape rules or kernels.
namespace weir::cases {

Array Evaluate(const Expression& expression);
// The same for an op that may have several outputs.
std::vector<Array> EvaluateOutputs(const Expression& expression);

struct Call {
  std::string type;
  std::vector<Array> inputs;
  Attributes attributes;

  bool has(size_t input) const { return input < inputs.size() && inputs[input].present(); }
  Attribute Get(const char* name, const Attribute& fallback) const;
  // The attribute `axis`, counted from the first axis of the first input.
  int64_t Axis(int64_t fallback) const;
};

using References = std::map<std::string, std::function<Array(const Call&)>>;

void AddElementwiseReferences(References& references);
void AddGradientReferences(References& references);
void AddLayerReferences(References& references);

Array Apply(const std::string& type, std::vector<Array> inputs, Attributes attributes = {});
Array Scalar(double value);

// Steps to the next index in row-major order.
void Advance(Ints& index, const Ints& shape);
// The element's position in an array of this shape, which is broadcast to the index's rank.
int64_t OffsetOf(const Ints& index, const Ints& shape);
Ints BroadcastShape(const Ints& a, const Ints& b);

}  // namespace weir::cases
