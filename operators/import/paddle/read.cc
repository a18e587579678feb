#include "operators/import/paddle/read.h"

#include <array>

#include "platform/fail.h"

namespace weir::paddle_import {
namespace {

struct ElementType {
  DType dtype;
  int64_t code;
  std::string_view name;
  std::string_view tag;
};

constexpr std::array<ElementType, 10> kElementTypes = {{
    {DType::kBool, 0, "bool", "0.t_bool"},
    {DType::kI16, 1, "int16", "0.t_i16"},
    {DType::kI32, 2, "int32", "0.t_i32"},
    {DType::kI64, 3, "int64", "0.t_i64"},
    {DType::kF16, 4, "float16", "0.t_f16"},
    {DType::kF32, 5, "float32", "0.t_f32"},
    {DType::kF64, 6, "float64", "0.t_f64"},
    {DType::kU8, 20, "uint8", "0.t_ui8"},
    {DType::kI8, 21, "int8", "0.t_i8"},
    {DType::kBF16, 22, "bfloat16", "0.t_bf16"},
}};

}  // namespace

DType DTypeOfCode(int64_t code) {
  for (const ElementType& type : kElementTypes) {
    if (type.code == code) return type.dtype;
  }
  return DType::kUnknown;
}

DType DTypeOfName(std::string_view name) {
  for (const ElementType& type : kElementTypes) {
    if (type.name == name || type.tag == name) return type.dtype;
  }
  return DType::kUnknown;
}

TensorType DeclaredType(DType dtype, const Ints& sizes) {
  if (sizes.size() > Shape::kMaxRank) {
    Fail("a tensor has {} axes. Use at most {}.", sizes.size(), Shape::kMaxRank);
  }
  Dims dims;
  for (const int64_t size : sizes) dims.push_back(size < 0 ? Dim() : Dim(size));
  return {dtype, dims};
}

void FailNesting() { Fail("its blocks nest more than {} deep. Flatten them.", kMaxNesting); }

void FailColumns(std::string_view what) {
  Fail("its {} are not numbered 0, 1, 2 and so on. Export the model again.", what);
}

}  // namespace weir::paddle_import
