#include "weir/shape.h"

#include "weir/error.h"

namespace weir {

Shape::Shape(std::span<const int64_t> sizes) {
  for (const int64_t size : sizes) push_back(size);
}

void Shape::push_back(int64_t size) {
  if (rank_ == kMaxRank) {
    throw Error("a tensor has more than " + std::to_string(kMaxRank) +
                " axes, which is Weir's limit. Merge some of them.");
  }
  sizes_[rank_++] = size;
}

int64_t Shape::element_count() const {
  // Low enough that no count of bytes, strides included, can overflow.
  constexpr int64_t kLimit = int64_t{1} << 46;
  int64_t nonzero_product = 1;
  bool empty = false;
  for (const int64_t size : *this) {
    if (size < 0) {
      throw Error("the shape " + ToString(*this) + " has a negative size. Sizes start at 0.");
    }
    empty |= size == 0;
    if (__builtin_mul_overflow(nonzero_product, std::max<int64_t>(size, 1), &nonzero_product) ||
        nonzero_product > kLimit) {
      throw Error("the shape " + ToString(*this) +
                  " is too large to hold in memory. Check the sizes that it is made from.");
    }
  }
  return empty ? 0 : nonzero_product;
}

std::string ToString(const Shape& shape) {
  std::string text = "[";
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    if (axis > 0) text += ", ";
    text += std::to_string(shape[axis]);
  }
  return text + "]";
}

}  // namespace weir
