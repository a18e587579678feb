#pragma once

#include <cstdint>

#include "weir/shape.h"

namespace weir {

// How a tensor of the logical shape [N, C, spatial...] lies in memory: as
// [N, C / channel_block, spatial..., channel_block]. A block of 1 is row-major, a block of C is
// channels-last, and 8 or 16 are oneDNN's blocked formats. The block always divides C, so no
// layout has padding, and a tensor has the same number of bytes in all of them.
struct Layout {
  int64_t channel_block = 1;

  static Layout ChannelsLast(const Shape& shape) { return {shape[1]}; }
  bool is_plain() const { return channel_block == 1; }

  friend bool operator==(const Layout&, const Layout&) = default;
};

// The product of the sizes of the axes from `first` up to `last`.
inline int64_t SizeOfAxes(const Shape& shape, size_t first, size_t last = Shape::kMaxRank) {
  int64_t size = 1;
  for (size_t axis = first; axis < last && axis < shape.rank(); ++axis) size *= shape[axis];
  return size;
}

// The one name for all the layouts that put this shape's elements in the same order.
inline Layout Canonical(Layout layout, const Shape& shape) {
  const bool order_matters = shape.rank() > 2 && SizeOfAxes(shape, 2) > 1 && shape[1] > 1;
  return order_matters ? layout : Layout{};
}

}  // namespace weir
