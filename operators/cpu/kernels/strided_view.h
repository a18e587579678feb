#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "weir/shape.h"

namespace weir::cpu {

// A way to walk an array: row-major over its axes, each of which has a stride in elements.
struct StridedView {
  struct Axis {
    int64_t size;
    int64_t stride;
  };
  static constexpr size_t kMaxAxes = 2 * Shape::kMaxRank;

  // Reads an array of the shape `from` as if it were broadcast to `to`. Its elements are `unit`
  // apart.
  static StridedView Broadcasting(const Shape& from, const Shape& to, int64_t unit = 1);

  // Adds an inner axis. One of size 1 is dropped, and one that continues the last is merged.
  void Append(int64_t size, int64_t stride);

  int64_t size() const;
  bool is_contiguous() const { return axes.empty() || (axes.size() == 1 && axes[0].stride == 1); }
  int64_t OffsetOf(int64_t index) const;

  // Copies the elements from the index `begin` on.
  void Read(const void* source, size_t element_size, int64_t begin, int64_t count, void* to) const;

  std::vector<Axis> axes;
};

}  // namespace weir::cpu
