#include "framework/formats/npy_elements.h"

#include <algorithm>
#include <array>
#include <vector>

#include "platform/runtime/visit_dtype.h"

namespace weir {
namespace {

// The first axis varies fastest in what is stored.
template <typename T>
void ToRowMajor(const Shape& shape, T* elements) {
  const std::vector<T> stored(elements, elements + shape.element_count());
  std::array<int64_t, Shape::kMaxRank> strides{};
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    strides[axis] = axis == 0 ? 1 : strides[axis - 1] * shape[axis - 1];
  }
  std::array<int64_t, Shape::kMaxRank> index{};
  int64_t offset = 0;
  for (size_t i = 0; i < stored.size(); ++i) {
    elements[i] = stored[offset];
    for (size_t axis = shape.rank(); axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
}

}  // namespace

void DecodeNpyElements(const NpyHeader& header, void* elements) {
  auto* bytes = static_cast<uint8_t*>(elements);
  const size_t width = SizeOf(header.dtype);
  const size_t size = header.shape.element_count() * width;
  // Files may spell true as any byte but 0, and reading such a bool is undefined in C++.
  if (header.dtype == DType::kBool) {
    for (size_t i = 0; i < size; ++i) bytes[i] = bytes[i] != 0 ? 1 : 0;
  }
  if (header.big_endian) {
    for (size_t i = 0; i < size; i += width) std::reverse(bytes + i, bytes + i + width);
  }
  if (header.fortran_order) {
    VisitElementSize(width,
                     [&]<typename T>() { ToRowMajor(header.shape, static_cast<T*>(elements)); });
  }
}

}  // namespace weir
