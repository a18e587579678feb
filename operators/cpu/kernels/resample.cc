#include "operators/cpu/kernels/resample.h"

#include <algorithm>
#include <cstring>

#include "platform/runtime/parallel.h"
#include "platform/runtime/visit_dtype.h"

namespace weir::cpu {
namespace {

template <typename T>
void WeighRows(const AxisTaps& taps, int64_t first, int64_t last, const T* __restrict x,
               int64_t inner, T* __restrict y) {
  const auto row = [&](int64_t tap) { return x + taps.positions[tap] * inner; };
  const auto weight = [&](int64_t tap) { return static_cast<T>(taps.weights[tap]); };
  const T* a = row(first);
  const T* b = row(first + 1);
  const T of_a = weight(first);
  const T of_b = weight(first + 1);
  for (int64_t i = 0; i < inner; ++i) y[i] = of_a * a[i] + of_b * b[i];
  for (int64_t tap = first + 2; tap < last; ++tap) {
    const T* c = row(tap);
    const T of_c = weight(tap);
    for (int64_t i = 0; i < inner; ++i) y[i] += of_c * c[i];
  }
}

template <typename T>
void WriteRow(const AxisTaps& taps, int64_t output, const T* x, int64_t inner, T fill, T* y) {
  const int64_t first = taps.starts[output];
  const int64_t last = taps.starts[output + 1];
  if (first == last) {
    std::fill_n(y, inner, fill);
    return;
  }
  const T* row = x + taps.positions[first] * inner;
  if constexpr (std::is_floating_point_v<T>) {
    if (last - first > 1) return WeighRows(taps, first, last, x, inner, y);
    if (const auto weight = static_cast<T>(taps.weights[first]); weight != 1) {
      for (int64_t i = 0; i < inner; ++i) y[i] = weight * row[i];
      return;
    }
  }
  if (inner == 1) {
    *y = *row;
  } else {
    std::copy_n(row, inner, y);
  }
}

template <typename T>
void RunPass(const Resample::Params& p, const Resample::Pass& pass, const void* from, void* to) {
  T fill{};
  std::memcpy(&fill, &p.fill, sizeof(T));
  const int64_t inner = pass.inner;
  const int64_t outputs = pass.taps.outputs();
  const int64_t rows = pass.outer * outputs;
  if (rows == 0 || inner == 0) return;
  ParallelFor(rows, ThreadsFor(rows * inner, p.threads), [&](int64_t first, int64_t last, int) {
    const T* x = static_cast<const T*>(from) + first / outputs * pass.taps.inputs * inner;
    for (int64_t row = first, output = first % outputs; row < last; ++row) {
      WriteRow(pass.taps, output, x, inner, fill, static_cast<T*>(to) + row * inner);
      if (++output == outputs) {
        output = 0;
        x += pass.taps.inputs * inner;
      }
    }
  });
}

}  // namespace

Resample::Resample(const Params& params) : params_(params) {
  for (size_t i = 0; i + 1 < params.passes.size(); ++i) {
    const Pass& pass = params.passes[i];
    const size_t elements = pass.outer * pass.taps.outputs() * pass.inner;
    half_scratch_ = std::max(half_scratch_, elements * SizeOf(params.dtype));
  }
}

size_t Resample::footprint_bytes() const {
  size_t numbers = 0;
  for (const Pass& pass : params_.passes) {
    numbers += pass.taps.starts.size() + 2 * pass.taps.positions.size();
  }
  return Kernel::footprint_bytes() + numbers * sizeof(int64_t);
}

void Resample::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const void* from = args.inputs[0];
  for (size_t i = 0; i < p.passes.size(); ++i) {
    void* to = i + 1 == p.passes.size()
                   ? args.outputs[0]
                   : static_cast<std::byte*>(args.scratch) + i % 2 * half_scratch_;
    const auto run = [&]<typename T>() { RunPass<T>(p, p.passes[i], from, to); };
    if (p.dtype == DType::kF32 || p.dtype == DType::kF64) {
      VisitFloat(p.dtype, run);
    } else {
      VisitElementSize(SizeOf(p.dtype), run);
    }
    from = to;
  }
}

}  // namespace weir::cpu
