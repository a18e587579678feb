// The backward ops of convolution and pooling, and batch norm for training.

#include "operators/cpu/kernels/batch_norm.h"
#include "operators/cpu/kernels/channelwise_gradients.h"
#include "operators/cpu/kernels/direct_conv.h"
#include "operators/cpu/kernels/general_gradients.h"
#include "operators/cpu/kernels/pool.h"
#include "operators/cpu/kernels/winograd.h"
#include "operators/cpu/kernels/winograd_grad_weights.h"
#include "operators/cpu/library.h"
#include "operators/defs/batch_norm.h"
#include "operators/defs/window.h"

namespace weir::cpu {
namespace {

template <typename Depthwise, typename Winograd, typename Direct>
KernelChoice ChooseAlgorithm(const ConvParams& params) {
  if (params.geometry.is_depthwise()) return Accept<Depthwise>(params);
  return BestWinogradSide(params) > 0 ? Accept<Winograd>(params) : Accept<Direct>(params);
}

KernelChoice ChooseConvGrad(const Problem& p) {
  if (!IsF32OrF64(p.dtype())) return DeclineDType(p.dtype());
  const ConvGeometry conv = ConvGeometryOf(p);
  const bool of_weights = p.op().type == "conv_grad_weights";
  if (p.dtype() == DType::kF64 || !CanSweep(conv)) {
    return Accept<GeneralConvGrad>({conv, of_weights, p.dtype(), p.threads});
  }
  const ConvParams params{.geometry = conv, .threads = p.threads, .backward = !of_weights};
  KernelChoice choice =
      of_weights ? ChooseAlgorithm<DepthwiseConvGradWeights, WinogradConvGradWeights,
                                   DirectConvGradWeights>(params)
                 : ChooseAlgorithm<DepthwiseConvGradInput, WinogradConv<2>, DirectConv>(params);
  const Layout x{conv.input_channels};
  choice.input_layouts = {{conv.output_channels}, of_weights ? x : Layout{}};
  choice.output_layout = of_weights ? Layout{} : x;
  return choice;
}

KernelChoice ChoosePoolGrad(const Problem& p) {
  if (!IsF32OrF64(p.dtype())) return DeclineDType(p.dtype());
  const PoolGeometry pool = PoolGeometryOf(p);
  // The gradient will meet x or its like, so it should lie as x does.
  const Layout layout = LayoutForPool(pool, p.inputs[1].layout);
  return InLayout(VectorMaxPoolGrad::Suits(pool, layout, p.dtype())
                      ? Accept<VectorMaxPoolGrad>({pool, layout, p.threads})
                      : Accept<PoolGrad>({pool, layout, p.dtype(), p.threads}),
                  layout, 2);
}

KernelChoice ChooseBatchNormStep(const Problem& p) {
  if (p.dtype() != DType::kF32) return DeclineDType(p.dtype());
  if (p.output().size() == 0) return Decline("the batch is empty");
  const bool backward = p.op().type == kBatchNormGradOp;
  const int64_t channels = p.shape(0)[1];
  const ChannelParams params{p.output().size() / channels, channels, p.number("epsilon"),
                             !backward || p.flag("batch_statistics"), p.threads};
  KernelChoice choice = backward ? Accept<BatchNormGrad>(params) : Accept<VectorBatchNorm>(params);
  return InPlace(InLayout(std::move(choice), {channels}, backward ? 2 : 1));
}

KernelChoice ChooseUpdateStatistics(const Problem& p) {
  const Shape& x = p.inputs.back().shape;
  return Accept<UpdateStatistics>({x[0] * SizeOfAxes(x, 2), x[1], p.number("momentum"), p.dtype()});
}

}  // namespace

void AddGradientKernels(KernelLibrary& library) {
  for (const char* type : {"conv_grad_input", "conv_grad_weights"}) {
    library.Add(type, ChooseConvGrad);
  }
  for (const char* type : {"max_pool_grad", "average_pool_grad", "global_average_pool_grad"}) {
    library.Add(type, ChoosePoolGrad);
  }
  for (const char* type : {kBatchNormTrainingOp, kBatchNormGradOp}) {
    library.Add(type, ChooseBatchNormStep);
  }
  library.Add(kUpdateStatisticsOp, ChooseUpdateStatistics);
}

}  // namespace weir::cpu
