#include "framework/ir/type_relations.h"

#include <algorithm>

namespace weir {

bool Fits(const Tensor& tensor, const TensorType& declared) {
  if (!tensor.defined()) return false;
  if (declared.dtype != DType::kUnknown && declared.dtype != tensor.dtype()) return false;
  return !declared.dims ||
         std::ranges::equal(*declared.dims, tensor.shape(), [](const Dim& dim, int64_t size) {
           return !dim.is_number() || dim.value() == size;
         });
}

TensorType CommonType(const TensorType& a, const TensorType& b) {
  if (a.dtype != b.dtype) return {};
  if (!a.dims || !b.dims || a.dims->size() != b.dims->size()) return TensorType(a.dtype);
  Dims dims = *a.dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != (*b.dims)[axis]) dims[axis] = {};
  }
  return {a.dtype, dims};
}

}  // namespace weir
