#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "framework/ir/op_def.h"
#include "weir/tensor_type.h"

namespace weir {

// What is known about a variable ahead of a run.
struct Facts {
  TensorType type;
  // Its value, where that is fixed.
  Tensor constant;
  // The elements of a small integer tensor that is computed from shapes.
  std::optional<Dims> elements;
  // A persistable that the program updates, or a view of one.
  bool is_state = false;

  static Facts Of(const Tensor& value) {
    return {TensorType::Of(value.dtype(), value.shape()), value};
  }
  bool has_rank_and_dtype() const { return type.dims && type.dtype != DType::kUnknown; }
};

// The value, if the facts give every element as a number; else an absent tensor.
Tensor ValueFromElements(const Facts& facts);

// What a shape rule sees. Its errors give only the cause; Infer adds the op and its operands.
class InferContext : public OpView {
 public:
  InferContext(const OpView& view, std::span<const Facts* const> inputs);

  size_t input_count() const { return inputs_.size(); }
  DType dtype(size_t input) const { return inputs_[input]->type.dtype; }
  const Dims& dims(size_t input) const;
  size_t rank(size_t input) const { return dims(input).size(); }
  const Tensor& constant(size_t input) const { return inputs_[input]->constant; }

  // The elements of an integer input, if it is small and of fixed size; any may be unknown.
  std::optional<Dims> elements(size_t input) const;
  // The same, if all are numbers.
  std::optional<std::vector<int64_t>> numbers(size_t input) const;

  // The dtype of the inputs from `first` up to `last`, which must agree.
  DType CommonDType(size_t first = 0, size_t last = SIZE_MAX) const;
  DType CommonFloatDType() const;
  // Refuses a first input of bools.
  void RequireNumbers() const;
  void RequireRank(size_t input, size_t least, size_t most = Shape::kMaxRank) const;
  // An i32 or i64 tensor of at most this rank.
  void RequireIndices(size_t input, size_t most_rank = Shape::kMaxRank) const;

  void SetOutput(DType dtype, Dims dims, size_t output = 0);
  void SetOutputOfUnknownRank(DType dtype) { outputs_[0].type = TensorType(dtype); }
  void SetOutputElements(std::optional<Dims> elements) {
    outputs_[0].elements = std::move(elements);
  }
  std::vector<Facts> TakeOutputs() { return std::move(outputs_); }

 private:
  std::span<const Facts* const> inputs_;
  std::vector<Facts> outputs_;
};

// Applies the op's shape rule. An input that is left out is null. Nothing is known of the outputs
// unless the dtype and rank of every input are.
std::vector<Facts> Infer(const OpView& view, std::span<const Facts* const> inputs);

// Maps an axis from [-rank, rank) to [0, rank).
size_t NormalizeAxis(int64_t axis, size_t rank);
// Marks the listed axes, none of which may be listed twice.
std::vector<bool> MarkAxes(const std::vector<int64_t>& axes, size_t rank);

// The better known of two dimensions that must be equal.
Dim RequireEqual(const Dim& a, const Dim& b, std::string_view what);
Dims Broadcast(const Dims& a, const Dims& b);
Dim Sum(const Dim& a, const Dim& b);
Dim Product(const Dim& a, const Dim& b);
Dim Product(std::span<const Dim> dims);

}  // namespace weir
