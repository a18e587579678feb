// Ops that compute statistics: pooling and normalisation.

#include "operators/defs/batch_norm.h"
#include "operators/defs/normalization.h"
#include "operators/defs/window.h"
#include "operators/onednn/choose.h"
#include "operators/onednn/kernels/statistics.h"

namespace weir::onednn {
namespace {

// oneDNN adds a window's elements one after another in f32.
constexpr int64_t kMaxAveragedTaps = 1 << 14;

bool HasWindowInPadding(const WindowAxis& axis) {
  for (int64_t window = 0; window < axis.output; ++window) {
    const int64_t skipped = CeilDiv(std::max<int64_t>(-axis.Position(window, 0), 0), axis.dilation);
    if (skipped >= axis.kernel || !axis.Contains(axis.Position(window, skipped))) return true;
  }
  return false;
}

bool ReachesBeyondPadding(const WindowAxis& axis) {
  return axis.Position(axis.output - 1, axis.kernel - 1) >= axis.input + axis.pad_end;
}

KernelChoice ChoosePool(const Problem& p) {
  const PoolGeometry pool = PoolGeometryOf(p);
  if (std::ranges::any_of(pool.window.axes, HasWindowInPadding)) {
    return Decline("a window lies wholly in the padding");
  }
  if (pool.kind == PoolKind::kAverageWithPadding &&
      std::ranges::any_of(pool.window.axes, ReachesBeyondPadding)) {
    return Decline("ceil_mode takes a window beyond the padding, and oneDNN would count that part");
  }
  if (pool.kind != PoolKind::kMax && pool.window.taps() > kMaxAveragedTaps) {
    return Decline("the window is so large that oneDNN's sum would lose digits");
  }
  // A backward op has dy in front, and follows the layout of x too.
  const Format format = FormatOf(p.inputs.back().layout, pool.channels);
  const Pool::Params params{pool, format, ThreadsOf(p)};
  return InLayout(p.inputs.size() == 1 ? Accept<Pool>(params) : Accept<PoolGrad>(params),
                  LayoutOf(format, pool.channels), p.inputs.size());
}

KernelChoice ChooseBatchNorm(const Problem& p) {
  const bool backward = p.op().type == kBatchNormGradOp;
  const size_t x_input = backward ? 1 : 0;
  const Shape& x = p.shape(0);
  const int64_t pixels = SizeOfAxes(x, 2);
  // With one pixel all formats are the same in memory, and this one has vectors of channels.
  const Format format =
      pixels == 1 ? Format::kChannelsLast : FormatOf(p.inputs[x_input].layout, x[1]);
  const BatchNorm::Params params{
      .batch = x[0],
      .channels = x[1],
      .pixels = pixels,
      .format = format,
      .epsilon = static_cast<float>(p.number("epsilon")),
      .threads = ThreadsOf(p),
      .batch_statistics = backward ? p.flag("batch_statistics") : p.op().type != kBatchNormOp};
  return InPlace(InLayout(backward ? Accept<BatchNormGrad>(params) : Accept<BatchNorm>(params),
                          LayoutOf(format, x[1]), x_input + 1));
}

KernelChoice ChooseRowNorm(const Problem& p) {
  if (!HasRowWeights(p)) return Decline("the scale or the bias broadcasts");
  const auto [outer, size, inner] = SplitAtAxis(p);
  return InPlace(
      Accept<RowNorm>({outer, size * inner, p.op().type == "layer_norm", p.has_input(1),
                       p.has_input(2), static_cast<float>(p.number("epsilon")), ThreadsOf(p)}));
}

KernelChoice ChooseSoftmax(const Problem& p) {
  const auto [outer, size, inner] = SplitAtAxis(p);
  return InPlace(Accept<Softmax>({outer, size, inner, ThreadsOf(p)}));
}

}  // namespace

void AddStatisticsKernels(KernelLibrary& library) {
  for (const char* type : {"max_pool", "average_pool", "global_average_pool"}) {
    library.Add(type, ChoosePool);
    library.Add(type + std::string("_grad"), ChoosePool);
  }
  for (const char* type : {kBatchNormOp, kBatchNormTrainingOp, kBatchNormGradOp}) {
    library.Add(type, ChooseBatchNorm);
  }
  for (const char* type : {"layer_norm", "rms_norm"}) library.Add(type, ChooseRowNorm);
  // Not log_softmax, which inherits the error of oneDNN's log.
  library.Add("softmax", ChooseSoftmax);
}

}  // namespace weir::onednn
