#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "weir/tensor.h"

namespace weir {

// A compile-time setting of an op. A tensor is shared, not copied, and must not be written later.
class Attribute {
 public:
  using Ints = std::vector<int64_t>;
  using Floats = std::vector<double>;
  using Strings = std::vector<std::string>;
  using Value = std::variant<bool, int64_t, double, std::string, Ints, Floats, Strings, Tensor>;

  Attribute() = default;
  Attribute(bool value) : value_(value) {}
  Attribute(int value) : value_(int64_t{value}) {}
  Attribute(int64_t value) : value_(value) {}
  Attribute(double value) : value_(value) {}
  Attribute(const char* value) : value_(std::string(value)) {}
  Attribute(std::string value) : value_(std::move(value)) {}
  Attribute(Ints value) : value_(std::move(value)) {}
  Attribute(std::initializer_list<int64_t> value) : value_(Ints(value)) {}
  Attribute(Floats value) : value_(std::move(value)) {}
  Attribute(Strings value) : value_(std::move(value)) {}
  Attribute(Tensor value) : value_(std::move(value)) {}

  const Value& value() const { return value_; }

  // Each throws if the attribute is of another kind. Integers also read as floats, and an empty
  // list as a list of any kind.
  bool AsBool() const;
  int64_t AsInt() const;
  double AsFloat() const;
  const std::string& AsString() const;
  Ints AsInts() const;
  Floats AsFloats() const;
  Strings AsStrings() const;
  const Tensor& AsTensor() const;

  // Tensors are equal if their types and bytes are. A NaN equals a NaN.
  friend bool operator==(const Attribute& a, const Attribute& b);

 private:
  Value value_;
};

using Attributes = std::map<std::string, Attribute, std::less<>>;

// The part of a training step that an op belongs to, with Paddle's values.
enum class OpRole : int32_t {
  kForward = 0,
  kBackward = 1,
  kOptimize = 2,
  kRpc = 4,
  kDist = 8,
  kLrSched = 16,
  kOptimizeLrSched = 18,
  kLoss = 256,
  kLossBackward = 257,
  kNotSpecified = 4096,
};

// A node of the model file that an op came from, in that file's spelling.
struct SourceNode {
  std::string name;
  std::string type;

  friend bool operator==(const SourceNode&, const SourceNode&) = default;
};

struct Op {
  std::string type;
  // Variable names. An empty one stands for an optional input that is left out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  // Besides its own, every op takes the boolean `use_mkldnn`.
  Attributes attributes;
  // Unique in the program. Left empty, it is made up when the op is added.
  std::string name;
  // Indices of the blocks that the op owns: then and else for `if`, the body for `while`.
  std::vector<int> blocks;
  OpRole role = OpRole::kForward;
  std::vector<SourceNode> sources;

  friend bool operator==(const Op&, const Op&) = default;
};

}  // namespace weir
