#include "operators/cpu/kernels/strided_view.h"

#include <algorithm>
#include <array>

#include "platform/runtime/layout.h"
#include "platform/runtime/visit_dtype.h"

namespace weir::cpu {
namespace {

template <typename T>
void ReadRun(const T* from, int64_t stride, int64_t count, T* to) {
  if (stride == 1) {
    std::copy_n(from, count, to);
  } else if (stride == 0) {
    std::fill_n(to, count, *from);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = from[i * stride];
  }
}

template <typename T>
void ReadElements(const std::vector<StridedView::Axis>& axes, const T* source, int64_t begin,
                  int64_t count, T* to) {
  if (axes.empty()) return ReadRun(source, 0, count, to);
  std::array<int64_t, StridedView::kMaxAxes> position;
  int64_t offset = 0;
  for (size_t axis = axes.size(); axis-- > 0;) {
    position[axis] = begin % axes[axis].size;
    begin /= axes[axis].size;
    offset += position[axis] * axes[axis].stride;
  }
  const size_t last = axes.size() - 1;
  const auto [row_size, row_stride] = axes[last];
  for (int64_t column = position[last]; count > 0; column = 0) {
    const int64_t run = std::min(count, row_size - column);
    ReadRun(source + offset, row_stride, run, to);
    to += run;
    count -= run;
    offset -= column * row_stride;
    for (size_t axis = last; axis-- > 0;) {
      offset += axes[axis].stride;
      if (++position[axis] < axes[axis].size) break;
      offset -= axes[axis].size * axes[axis].stride;
      position[axis] = 0;
    }
  }
}

}  // namespace

StridedView StridedView::Broadcasting(const Shape& from, const Shape& to, int64_t unit) {
  StridedView view;
  const size_t added = to.rank() - from.rank();
  for (size_t axis = 0; axis < to.rank(); ++axis) {
    const bool repeats = axis < added || from[axis - added] == 1;
    view.Append(to[axis], repeats ? 0 : unit * SizeOfAxes(from, axis - added + 1));
  }
  return view;
}

void StridedView::Append(int64_t size, int64_t stride) {
  if (size == 1) return;
  if (!axes.empty() && axes.back().stride == size * stride) {
    axes.back() = {axes.back().size * size, stride};
  } else {
    axes.push_back({size, stride});
  }
}

int64_t StridedView::size() const {
  int64_t size = 1;
  for (const Axis& axis : axes) size *= axis.size;
  return size;
}

int64_t StridedView::OffsetOf(int64_t index) const {
  int64_t offset = 0;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    offset += index % axis->size * axis->stride;
    index /= axis->size;
  }
  return offset;
}

void StridedView::Read(const void* source, size_t element_size, int64_t begin, int64_t count,
                       void* to) const {
  VisitElementSize(element_size, [&]<typename T>() {
    ReadElements(axes, static_cast<const T*>(source), begin, count, static_cast<T*>(to));
  });
}

}  // namespace weir::cpu
