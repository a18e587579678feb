#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/dtype.h"
#include "weir/shape.h"

namespace weir {

// The size of one axis: a number, a name such as "batch", or unknown.
class Dim {
 public:
  Dim() = default;
  Dim(int64_t value) : value_(value) {}
  Dim(int value) : value_(value) {}
  Dim(std::string name) : name_(std::move(name)) {}
  Dim(const char* name) : name_(name) {}

  bool is_number() const { return value_.has_value(); }
  bool is_named() const { return !name_.empty(); }
  bool is_unknown() const { return !is_number() && !is_named(); }
  // The number, or -1 if there is none.
  int64_t value() const { return value_.value_or(-1); }
  const std::string& name() const { return name_; }

  // Compares spellings, so two unknown dimensions are equal although their sizes may not be.
  friend bool operator==(const Dim&, const Dim&) = default;

 private:
  std::optional<int64_t> value_;
  std::string name_;
};

using Dims = std::vector<Dim>;

// What is known about a variable before it has a value.
struct TensorType {
  // Nothing is known.
  TensorType() = default;
  // The rank is unknown.
  explicit TensorType(DType element_type) : dtype(element_type) {}
  TensorType(DType element_type, Dims sizes) : dtype(element_type), dims(std::move(sizes)) {}

  static TensorType Of(DType element_type, const Shape& shape);

  // The shape, if every dimension is a number.
  std::optional<Shape> shape() const;

  friend bool operator==(const TensorType&, const TensorType&) = default;

  DType dtype = DType::kUnknown;
  std::optional<Dims> dims;
};

// "128", "batch" or "?".
std::string ToString(const Dim& dim);
// "[batch, 128]".
std::string ToString(const Dims& dims);
// "f32[batch, 128]", or "f32[...]" if the rank is unknown.
std::string ToString(const TensorType& type);

}  // namespace weir
