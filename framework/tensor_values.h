#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "platform/runtime/convert.h"
#include "weir/tensor.h"

namespace weir {

// The elements of a tensor of any dtype, converted to T.
template <typename T>
std::vector<T> ValuesAs(const Tensor& tensor) {
  std::vector<T> values(static_cast<size_t>(tensor.size()));
  VisitDType(tensor.dtype(), [&]<typename From>() {
    std::ranges::transform(tensor.values<From>(), values.begin(), ConvertElement<T, From>);
  });
  return values;
}

// A tensor of any dtype, converted from values of type T.
template <typename T>
Tensor TensorOf(DType dtype, const Shape& shape, const std::vector<T>& values) {
  return VisitDType(dtype, [&]<typename To>() {
    std::vector<To> converted(values.size());
    std::transform(values.begin(), values.end(), converted.begin(), ConvertElement<To, T>);
    return Tensor::FromValues(shape, converted);
  });
}

// A list of sizes or axes as an i64 vector.
inline Tensor IntsTensor(const std::vector<int64_t>& values) {
  return Tensor::FromValues({static_cast<int64_t>(values.size())}, values);
}

}  // namespace weir
