// Ops that compute statistics: normalisation, pooling and reduction.

#include "framework/ir/infer.h"
#include "framework/tensor_values.h"
#include "operators/cpu/kernels/batch_norm.h"
#include "operators/cpu/kernels/channelwise.h"
#include "operators/cpu/kernels/likelihood.h"
#include "operators/cpu/kernels/normalization.h"
#include "operators/cpu/kernels/pool.h"
#include "operators/cpu/kernels/reduce.h"
#include "operators/cpu/library.h"
#include "operators/defs/normalization.h"
#include "operators/defs/reduction.h"
#include "operators/defs/window.h"

namespace weir::cpu {
namespace {

KernelChoice ChooseRowNorm(const Problem& p) {
  if (p.dtype() != DType::kF32) return DeclineDType(p.dtype());
  if (!HasRowWeights(p)) return Decline("the scale or the bias broadcasts");
  const auto [outer, size, inner] = SplitAtAxis(p);
  return InPlace(
      Accept<RowNorm>({outer, size * inner, p.op().type == "layer_norm", p.has_input(1),
                       p.has_input(2), static_cast<float>(p.number("epsilon")), p.threads}));
}

KernelChoice ChooseRowNormGrad(const Problem& p) {
  if (p.dtype() != DType::kF32) return DeclineDType(p.dtype());
  const auto [outer, size, inner] = SplitAtAxis(p);
  return InPlace(
      Accept<RowNormGrad>({outer, size * inner, p.op().type == "layer_norm_grad", p.has_input(2),
                           static_cast<float>(p.number("epsilon")), p.threads}));
}

KernelChoice ChooseSoftmax(const Problem& p) {
  if (!IsF32OrF64(p.dtype())) return DeclineDType(p.dtype());
  const auto [outer, size, inner] = SplitAtAxis(p);
  return InPlace(
      Accept<Softmax>({outer, size, inner, p.op().type == "log_softmax", p.dtype(), p.threads}));
}

KernelChoice ChooseBatchNorm(const Problem& p) {
  if (!IsF32OrF64(p.dtype())) return DeclineDType(p.dtype());
  const Shape& x = p.shape(0);
  const Layout layout = p.inputs[0].layout;
  if (p.dtype() == DType::kF32 && layout.channel_block == x[1] && x[1] >= kFillsAVector) {
    const ChannelParams params{x[0] * SizeOfAxes(x, 2), x[1], p.number("epsilon"), false,
                               p.threads};
    return InPlace(InLayout(Accept<VectorBatchNorm>(params), layout));
  }
  return InPlace(InLayout(Accept<BatchNorm>({x[0], x[1], SizeOfAxes(x, 2), layout,
                                             p.number("epsilon"), p.dtype(), p.threads}),
                          layout));
}

KernelChoice ChoosePool(const Problem& p) {
  if (!IsF32OrF64(p.dtype())) return DeclineDType(p.dtype());
  const PoolGeometry pool = PoolGeometryOf(p);
  const Layout layout = LayoutForPool(pool, p.inputs[0].layout);
  return InLayout(VectorMaxPool::Suits(pool, layout, p.dtype())
                      ? Accept<VectorMaxPool>({pool, layout, p.threads})
                      : Accept<Pool>({pool, layout, p.dtype(), p.threads}),
                  layout);
}

// Sums the pixels, and perhaps the images, of a tensor as a convolution has left it.
std::optional<KernelChoice> ChooseChannelSum(const Problem& p, const std::vector<bool>& reduced) {
  const Shape& x = p.shape(0);
  const Layout layout = p.inputs[0].layout;
  if (p.dtype() != DType::kF32 || layout.is_plain() || reduced[1] ||
      std::count(reduced.begin() + 2, reduced.end(), false) > 0 ||
      (reduced[0] && layout.channel_block != x[1])) {
    return std::nullopt;
  }
  const int64_t rows = (reduced[0] ? x[0] : 1) * SizeOfAxes(x, 2);
  KernelChoice choice =
      Accept<ChannelSum>({p.output().size() / layout.channel_block,
                          {.rows = rows, .channels = layout.channel_block, .threads = p.threads}});
  choice.input_layouts = {layout};
  return choice;
}

KernelChoice ChooseReduce(const Problem& p, Reduce::Kind kind) {
  if (IsHalf(p.dtype())) return DeclineDType(p.dtype());
  const Shape& x = p.shape(0);
  const bool gives_index = kind == Reduce::Kind::kArgMax || kind == Reduce::Kind::kArgMin;
  const std::vector<bool> reduced =
      gives_index ? MarkAxes({p.integer("axis")}, x.rank()) : ReducedAxes(p);
  if (kind == Reduce::Kind::kSum) {
    if (std::optional<KernelChoice> choice = ChooseChannelSum(p, reduced))
      return std::move(*choice);
  }
  Reduce::Params params{.kind = kind,
                        .dtype = p.dtype(),
                        .run = {1, 1},
                        .last_index = gives_index && p.flag("select_last_index"),
                        .threads = p.threads};
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    (reduced[axis] ? params.runs : params.outputs).Append(x[axis], SizeOfAxes(x, axis + 1));
  }
  if (!params.runs.axes.empty()) {
    params.run = params.runs.axes.back();
    params.runs.axes.pop_back();
  }
  const bool sums = kind == Reduce::Kind::kSum || kind == Reduce::Kind::kMean;
  if (sums && p.dtype() == DType::kF32 && params.runs.axes.empty() && p.inputs[0].size() > 0) {
    const auto [size, inner] = params.run;
    return Accept<VectorSum>(
        {p.output().size() / inner, size, inner, kind == Reduce::Kind::kMean, p.threads});
  }
  return Accept<Reduce>(params);
}

KernelChoice ChooseCumulativeSum(const Problem& p) {
  if (IsHalf(p.dtype())) return DeclineDType(p.dtype());
  const Shape& x = p.shape(0);
  const size_t axis = NormalizeAxis(ValuesAs<int64_t>(p.inputs[1].constant)[0], x.rank());
  return InPlace(
      Accept<CumulativeSum>({p.dtype(), SizeOfAxes(x, 0, axis), x[axis], SizeOfAxes(x, axis + 1),
                             p.flag("exclusive"), p.flag("reverse")}));
}

KernelChoice ChooseLikelihood(const Problem& p) {
  if (!IsF32OrF64(p.dtype())) return DeclineDType(p.dtype());
  const Shape& x = p.shape(0);
  return Accept<NegativeLogLikelihood>({x[0], x[1], SizeOfAxes(x, 2), p.dtype()});
}

}  // namespace

void AddStatisticsKernels(KernelLibrary& library) {
  library.Add("negative_log_likelihood", ChooseLikelihood);
  library.Add("cumsum", ChooseCumulativeSum);
  for (const char* type : {"layer_norm", "rms_norm"}) library.Add(type, ChooseRowNorm);
  for (const char* type : {"layer_norm_grad", "rms_norm_grad"})
    library.Add(type, ChooseRowNormGrad);
  for (const char* type : {"softmax", "log_softmax"}) library.Add(type, ChooseSoftmax);
  for (const char* type : {"max_pool", "average_pool", "global_average_pool"})
    library.Add(type, ChoosePool);
  library.Add("batch_norm", ChooseBatchNorm);

  using enum Reduce::Kind;
  const std::pair<const char*, Reduce::Kind> reductions[] = {
      {"reduce_sum", kSum}, {"reduce_mean", kMean}, {"reduce_prod", kProduct}, {"reduce_max", kMax},
      {"reduce_min", kMin}, {"arg_max", kArgMax},   {"arg_min", kArgMin}};
  for (const auto& reduction : reductions) {
    library.Add(reduction.first,
                [kind = reduction.second](const Problem& p) { return ChooseReduce(p, kind); });
  }
}

}  // namespace weir::cpu
