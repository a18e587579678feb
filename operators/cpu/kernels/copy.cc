#include "operators/cpu/kernels/copy.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "platform/runtime/parallel.h"
#include "platform/runtime/visit_dtype.h"

namespace weir::cpu {
namespace {

constexpr int64_t kTransposeTile = 16;

// Writes a band of rows of a transposed matrix, in tiles so that every cache line is used whole.
template <typename T>
void TransposeBand(const T* from, int64_t rows, int64_t columns, int64_t column_stride, T* to) {
  for (int64_t first = 0; first < columns; first += kTransposeTile) {
    const int64_t last = std::min(first + kTransposeTile, columns);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = first; column < last; ++column)
        to[row * columns + column] = from[column * column_stride + row];
    }
  }
}

// The input position for an output position, or -1 for the constant.
int64_t SourceOf(const Pad::Axis& axis, Pad::Mode mode, int64_t position) {
  const int64_t index = position - axis.front;
  if (index >= 0 && index < axis.kept) return axis.first + index;
  if (mode == Pad::Mode::kConstant) return -1;
  if (mode == Pad::Mode::kEdge || axis.kept == 1)
    return axis.first + (index < 0 ? 0 : axis.kept - 1);
  const int64_t period = mode == Pad::Mode::kWrap ? axis.kept : 2 * (axis.kept - 1);
  const int64_t phase = (index % period + period) % period;
  return axis.first + (phase < axis.kept ? phase : period - phase);
}

// Fills the output from axis `depth` inwards, and returns its end. A null `from` stands for the
// constant.
template <typename T>
T* PadFrom(const Pad::Params& p, size_t depth, const T* from, T constant, T* to) {
  const Pad::Axis& axis = p.axes[depth];
  for (int64_t position = 0; position < axis.output; ++position) {
    const int64_t source = from != nullptr ? SourceOf(axis, p.mode, position) : -1;
    const T* inner = source >= 0 ? from + source * axis.stride : nullptr;
    if (depth + 1 < p.axes.size()) {
      to = PadFrom(p, depth + 1, inner, constant, to);
    } else {
      *to++ = inner != nullptr ? *inner : constant;
    }
  }
  return to;
}

}  // namespace

void StridedCopy::Run(const KernelArgs& args) const {
  const StridedView& view = params_.view;
  const int64_t count = view.size();
  const int threads = ThreadsFor(count, params_.threads);
  const size_t rank = view.axes.size();
  VisitElementSize(params_.element_size, [&]<typename T>() {
    const T* from = args.input<T>(0) + params_.offset;
    T* to = args.output<T>();
    if (rank < 2 || view.axes[rank - 2].stride != 1 || view.axes[rank - 1].stride <= 1) {
      ParallelFor(count, threads, [&](int64_t first, int64_t last, int /*thread*/) {
        view.Read(from, sizeof(T), first, last - first, to + first);
      });
      return;
    }
    const int64_t rows = view.axes[rank - 2].size;
    const StridedView::Axis columns = view.axes[rank - 1];
    const int64_t bands = CeilDiv(rows, kTransposeTile);
    ParallelFor(count / (rows * columns.size) * bands, threads,
                [&](int64_t first, int64_t last, int /*thread*/) {
                  for (int64_t band = first; band < last; ++band) {
                    const int64_t row = band % bands * kTransposeTile;
                    const int64_t index = (band / bands * rows + row) * columns.size;
                    TransposeBand(from + view.OffsetOf(index), std::min(kTransposeTile, rows - row),
                                  columns.size, columns.stride, to + index);
                  }
                });
  });
}

void Interleave::Run(const KernelArgs& args) const {
  const std::vector<int64_t>& widths = params_.part_row_bytes;
  const int64_t row_bytes = std::accumulate(widths.begin(), widths.end(), int64_t{0});
  const int threads = ThreadsFor(params_.rows * row_bytes / 8, params_.threads);
  ParallelFor(params_.rows, threads, [&](int64_t first, int64_t last, int /*thread*/) {
    int64_t offset = first * row_bytes;
    for (int64_t row = first; row < last; ++row) {
      for (size_t part = 0; part < widths.size(); offset += widths[part++]) {
        if (params_.splits) {
          std::copy_n(args.input<std::byte>(0) + offset, widths[part],
                      args.output<std::byte>(part) + row * widths[part]);
        } else {
          std::copy_n(args.input<std::byte>(part) + row * widths[part], widths[part],
                      args.output<std::byte>() + offset);
        }
      }
    }
  });
}

void Pad::Run(const KernelArgs& args) const {
  VisitElementSize(params_.element_size, [&]<typename T>() {
    PadFrom(params_, 0, args.input<T>(0), params_.has_value ? *args.input<T>(2) : T{0},
            args.output<T>());
  });
}

void Triangle::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const size_t row_bytes = p.columns * p.element_size;
  for (int64_t row = 0; row < p.matrices * p.rows; ++row) {
    const int64_t edge =
        std::clamp<int64_t>(row % p.rows + p.diagonal + (p.upper ? 0 : 1), 0, p.columns);
    const size_t begin = p.upper ? edge * p.element_size : 0;
    const size_t end = p.upper ? row_bytes : edge * p.element_size;
    std::byte* to = args.output<std::byte>() + row * row_bytes;
    std::memset(to, 0, row_bytes);
    std::memcpy(to + begin, args.input<std::byte>(0) + row * row_bytes + begin, end - begin);
  }
}

}  // namespace weir::cpu
