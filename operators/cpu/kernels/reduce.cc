#include "operators/cpu/kernels/reduce.h"

#include <array>
#include <limits>

#include "operators/common/scalar_math.h"
#include "operators/cpu/kernels/simd.h"
#include "platform/runtime/parallel.h"
#include "platform/runtime/visit_dtype.h"

namespace weir::cpu {
namespace {

using Kind = Reduce::Kind;

// Floats are summed in f64, and integers in 64 bits.
template <typename T>
using TotalOf = std::conditional_t<std::is_floating_point_v<T>, double,
                                   std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;

template <typename Total, typename T, typename Combine>
Total Fold(const Reduce::Params& p, const T* x, Total total, const Combine& combine) {
  for (int64_t run = 0, runs = p.runs.size(); run < runs; ++run) {
    const T* first = x + p.runs.OffsetOf(run);
    for (int64_t i = 0; i < p.run.size; ++i)
      total = combine(total, static_cast<Total>(first[i * p.run.stride]));
  }
  return total;
}

template <typename T>
T ReduceOne(const Reduce::Params& p, const T* x) {
  using Limits = std::numeric_limits<T>;
  using Wide = TotalOf<T>;
  if (p.kind == Kind::kMax) {
    return Fold<T>(p, x,
                   Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest(),
                   [](T a, T b) { return scalar::Max(a, b); });
  }
  if (p.kind == Kind::kMin) {
    return Fold<T>(p, x, Limits::has_infinity ? Limits::infinity() : Limits::max(),
                   [](T a, T b) { return scalar::Min(a, b); });
  }
  if (p.kind == Kind::kProduct) return static_cast<T>(Fold<Wide>(p, x, 1, std::multiplies<>()));
  const Wide sum = Fold<Wide>(p, x, 0, std::plus<>());
  return static_cast<T>(p.kind == Kind::kSum
                            ? sum
                            : scalar::Divide(sum, static_cast<Wide>(p.runs.size() * p.run.size)));
}

// As in NumPy, a NaN is the extreme.
template <typename T>
int64_t IndexOfExtreme(const Reduce::Params& p, const T* x) {
  const auto beats = [&](T a, T b) {
    return !scalar::IsNan(b) && (scalar::IsNan(a) || (p.kind == Kind::kArgMax ? a > b : a < b));
  };
  int64_t best = 0;
  for (int64_t i = 1; i < p.run.size; ++i) {
    const T candidate = x[i * p.run.stride];
    const T holder = x[best * p.run.stride];
    if (p.last_index ? !beats(holder, candidate) : beats(candidate, holder)) best = i;
  }
  return best;
}

}  // namespace

void Reduce::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const int64_t count = p.outputs.size();
  ParallelFor(count, ThreadsFor(count * p.runs.size() * p.run.size, p.threads),
              [&](int64_t first, int64_t last, int /*thread*/) {
                VisitDType(p.dtype, [&]<typename T>() {
                  if constexpr (!kIsHalf<T>) {
                    for (int64_t i = first; i < last; ++i) {
                      const T* x = args.input<T>(0) + p.outputs.OffsetOf(i);
                      if (p.kind == Kind::kArgMax || p.kind == Kind::kArgMin) {
                        args.output<int64_t>()[i] = IndexOfExtreme(p, x);
                      } else {
                        args.output<T>()[i] = ReduceOne(p, x);
                      }
                    }
                  }
                });
              });
}

void SumColumns(const float* x, int64_t stride, int64_t rows, int64_t columns, double divisor,
                float* y) {
  std::array<double, 2048> sums;
  for (int64_t first = 0; first < columns; first += std::ssize(sums)) {
    const int64_t count = std::min(std::ssize(sums), columns - first);
    std::fill_n(sums.begin(), count, 0.0);
    Simd().add_rows(x + first, stride, rows, count, sums.data());
    for (int64_t i = 0; i < count; ++i) y[first + i] = static_cast<float>(sums[i] / divisor);
  }
}

void VectorSum::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const double divisor = p.mean ? static_cast<double>(p.size) : 1;
  float* y = args.output<float>();
  const auto sum_outputs = [&](int64_t first, int64_t last, int /*thread*/) {
    while (first < last) {
      const int64_t column = first % p.inner;
      const int64_t columns = std::min(p.inner - column, last - first);
      const float* x = args.input<float>(0) + (first - column) * p.size + column;
      if (p.inner == 1) {
        y[first] = static_cast<float>(Simd().sum(x, p.size) / divisor);
      } else {
        SumColumns(x, p.inner, p.size, columns, divisor, y + first);
      }
      first += columns;
    }
  };
  ParallelFor(p.outer * p.inner, ThreadsFor(p.outer * p.size * p.inner, p.threads), sum_outputs);
}

void CumulativeSum::Run(const KernelArgs& args) const {
  const Params& p = params_;
  VisitDType(p.dtype, [&]<typename T>() {
    if constexpr (!kIsHalf<T>) {
      for (int64_t line = 0; line < p.outer * p.inner; ++line) {
        const int64_t first = line / p.inner * p.size * p.inner + line % p.inner;
        TotalOf<T> total = 0;
        for (int64_t i = 0; i < p.size; ++i) {
          const int64_t offset = first + (p.reverse ? p.size - 1 - i : i) * p.inner;
          const TotalOf<T> before = total;
          total += args.input<T>(0)[offset];
          args.output<T>()[offset] = static_cast<T>(p.exclusive ? before : total);
        }
      }
    }
  });
}

}  // namespace weir::cpu
