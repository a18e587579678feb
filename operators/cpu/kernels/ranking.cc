#include "operators/cpu/kernels/ranking.h"

#include <algorithm>
#include <numeric>

#include "operators/common/scalar_math.h"
#include "platform/runtime/visit_dtype.h"

namespace weir::cpu {
namespace {

// Orders positions by their values. A NaN is the largest, and of equals the first comes first.
class Precedes {
 public:
  template <typename T>
  Precedes(const T* values, int64_t stride, bool largest)
      : values_(values), stride_(stride), largest_(largest), compare_(Compare<T>) {}

  bool operator()(int64_t a, int64_t b) const {
    const int order = compare_(values_, a * stride_, b * stride_);
    return order == 0 ? a < b : (order > 0) == largest_;
  }

 private:
  template <typename T>
  static int Compare(const void* values, int64_t first, int64_t second) {
    const T a = static_cast<const T*>(values)[first];
    const T b = static_cast<const T*>(values)[second];
    if (a < b) return -1;
    return b < a ? 1 : int{scalar::IsNan(a)} - int{scalar::IsNan(b)};
  }

  const void* values_;
  int64_t stride_;
  bool largest_;
  // Through a pointer, so that the sorts are compiled once for all dtypes.
  int (*compare_)(const void*, int64_t, int64_t);
};

void RankLine(const TopK::Params& p, const Precedes& precedes, int64_t* order, int64_t* indices) {
  std::iota(order, order + p.size, 0);
  if (p.k < p.size) {
    std::partial_sort(order, order + p.k, order + p.size, precedes);
  } else {
    std::sort(order, order + p.size, precedes);
  }
  for (int64_t i = 0; i < p.k; ++i) indices[i * p.inner] = order[i];
}

template <typename T>
std::pair<T, T> Extent(const T* box, int axis, bool centered) {
  if (centered) return {box[axis] - box[axis + 2] / 2, box[axis] + box[axis + 2] / 2};
  return std::minmax(box[axis], box[axis + 2]);
}

template <typename T>
T IntersectionOverUnion(const T* a, const T* b, bool centered) {
  T shared = 1;
  T of_a = 1;
  T of_b = 1;
  for (const int axis : {0, 1}) {
    const auto [a_low, a_high] = Extent(a, axis, centered);
    const auto [b_low, b_high] = Extent(b, axis, centered);
    shared *= std::max<T>(std::min(a_high, b_high) - std::max(a_low, b_low), 0);
    of_a *= a_high - a_low;
    of_b *= b_high - b_low;
  }
  return shared > 0 ? shared / (of_a + of_b - shared) : 0;
}

template <typename T>
void SuppressInClass(const SuppressBoxes::Params& p, const KernelArgs& args, int64_t line) {
  const T* boxes = args.input<T>(0) + line / p.classes * p.boxes * 4;
  const T* scores = args.input<T>(1) + line * p.boxes;
  int64_t* order = args.output<int64_t>() + line * p.boxes;
  int64_t candidates = 0;
  for (int64_t box = 0; box < p.boxes; ++box) {
    if (!p.has_score_threshold || scores[box] > *args.input<T>(4)) order[candidates++] = box;
  }
  std::sort(order, order + candidates, Precedes(scores, 1, true));
  int64_t kept = 0;
  for (int64_t i = 0; i < candidates && static_cast<T>(kept) < *args.input<T>(2); ++i) {
    const auto overlaps = [&](int64_t better) {
      return IntersectionOverUnion(boxes + 4 * order[i], boxes + 4 * better, p.centered) >
             *args.input<T>(3);
    };
    if (std::none_of(order, order + kept, overlaps)) order[kept++] = order[i];
  }
  std::fill(order + kept, order + p.boxes, -1);
}

}  // namespace

void TopK::Run(const KernelArgs& args) const {
  const Params& p = params_;
  VisitDType(p.dtype, [&]<typename T>() {
    if constexpr (!kIsHalf<T>) {
      for (int64_t line = 0; line < p.outer * p.inner; ++line) {
        const int64_t slab = line / p.inner * p.inner;
        const int64_t column = line - slab;
        RankLine(p, Precedes(args.input<T>(0) + slab * p.size + column, p.inner, p.largest),
                 static_cast<int64_t*>(args.scratch), args.output<int64_t>() + slab * p.k + column);
      }
    }
  });
}

void SuppressBoxes::Run(const KernelArgs& args) const {
  for (int64_t line = 0; line < params_.batch * params_.classes; ++line) {
    VisitFloat(params_.dtype, [&]<typename T>() { SuppressInClass<T>(params_, args, line); });
  }
}

}  // namespace weir::cpu
