#include "operators/cpu/kernels/attention.h"
#include "operators/cpu/kernels/attention_grad.h"
#include "operators/cpu/kernels/channelwise.h"
#include "operators/cpu/kernels/conv.h"
#include "operators/cpu/kernels/direct_conv.h"
#include "operators/cpu/kernels/general_products.h"
#include "operators/cpu/kernels/matmul.h"
#include "operators/cpu/kernels/winograd.h"
#include "operators/cpu/library.h"
#include "operators/defs/matrix.h"
#include "operators/defs/window.h"

namespace weir::cpu {
namespace {

KernelChoice ChooseMatmul(const Problem& p) {
  const MatmulSizes sizes = MatmulSizesOf(p);
  if (p.dtype() != DType::kF32) {
    if (p.op().type != "matmul" || SizeOf(p.dtype()) < 4) return DeclineDType(p.dtype());
    return Accept<GeneralMatmul>({sizes, p.dtype(), p.threads});
  }
  const std::optional<Epilogue> epilogue = MatmulEpilogueOf(p);
  if (!epilogue) return Decline("the bias is not a row, or the residual broadcasts");
  const bool prepacked = p.inputs[1].constant.defined() && sizes.b_batch.element_count() == 1;
  KernelChoice choice = Accept<PackedMatmul>({sizes, *epilogue, prepacked, p.threads});
  if (epilogue->residual) choice.in_place_inputs = {Epilogue::kResidualInput};
  return choice;
}

KernelChoice ChooseFloatConv(const ConvParams& params) {
  if (params.geometry.is_depthwise()) return Accept<DepthwiseConv>(params);
  if (WinogradConv::Suits(params)) return Accept<WinogradConv>(params);
  const bool direct = !params.prepacked && CanSweep(params.geometry);
  return direct ? Accept<DirectConv>(params) : Accept<GemmConv>(params);
}

KernelChoice ChooseConv(const Problem& p) {
  const ConvGeometry geometry = ConvGeometryOf(p);
  const std::optional<Epilogue> epilogue = ConvEpilogueOf(p);
  if (!epilogue) return Decline("the residual broadcasts");
  if (p.dtype() == DType::kF64 && !epilogue->residual && !epilogue->activation) {
    return Accept<GeneralConv>({geometry, epilogue->bias, p.threads});
  }
  if (p.dtype() != DType::kF32) return DeclineDType(p.dtype());
  KernelChoice choice =
      ChooseFloatConv({geometry, *epilogue, p.inputs[1].constant.defined(), p.threads});
  choice.output_layout = Layout::ChannelsLast(p.output().shape);
  choice.input_layouts = {Layout::ChannelsLast(p.shape(0)), {}, {}, choice.output_layout};
  if (epilogue->residual) choice.in_place_inputs = {Epilogue::kResidualInput};
  return choice;
}

// The size of the axis `back` places from the end; 1 if there is none.
int64_t FromEnd(const Shape& shape, size_t back) {
  return back <= shape.rank() ? shape[shape.rank() - back] : 1;
}

Shape HeadsOf(const Shape& shape) {
  return Shape({shape.begin(), std::max<size_t>(shape.rank(), 2) - 2});
}

// For `attention` or its backward op, whose q is the input `first`. `y` is the shape of the result.
template <typename KernelClass>
KernelChoice ChooseAttentionKernel(const Problem& p, size_t first, const Shape& y) {
  if (p.dtype() != DType::kF32) return DeclineDType(p.dtype());
  const auto heads = [&](const Shape& shape) {
    return StridedView::Broadcasting(HeadsOf(shape), HeadsOf(y),
                                     FromEnd(shape, 2) * FromEnd(shape, 1));
  };
  const Shape& q = p.shape(first);
  const Shape& k = p.shape(first + 1);
  const Shape& v = p.shape(first + 2);
  Attention::Params params{.queries = FromEnd(q, 2),
                           .keys = FromEnd(k, 2),
                           .key_size = FromEnd(q, 1),
                           .value_size = FromEnd(v, 1),
                           .q_heads = heads(q),
                           .k_heads = heads(k),
                           .v_heads = heads(v),
                           .has_mask = p.has_input(first + 3),
                           .scale = static_cast<float>(p.number("scale")),
                           .zero_nan_weights = p.flag("zero_nan_weights"),
                           .threads = p.threads};
  if (params.keys == 0) return Decline("there are no keys");
  if (params.has_mask) {
    const Shape& mask = p.shape(first + 3);
    if (FromEnd(mask, 1) != params.keys || FromEnd(mask, 2) > params.queries) {
      return Decline("the mask broadcasts along the keys, or the scores along the mask");
    }
    params.mask_heads = heads(mask);
    params.mask_row_stride = FromEnd(mask, 2) == 1 ? 0 : params.keys;
  }
  return Accept<KernelClass>(params);
}

KernelChoice ChooseAttention(const Problem& p) {
  return ChooseAttentionKernel<Attention>(p, 0, p.output().shape);
}

KernelChoice ChooseAttentionGrad(const Problem& p) {
  const Shape& dy = p.shape(0);
  for (size_t i = 1; i <= 3; ++i) {
    if (HeadsOf(p.shape(i)) != HeadsOf(dy)) return Decline("the heads broadcast");
  }
  if (FromEnd(dy, 2) != FromEnd(p.shape(1), 2)) return Decline("the queries broadcast");
  if (FromEnd(dy, 2) == 0) return Decline("there are no queries");
  return ChooseAttentionKernel<AttentionGrad>(p, 1, dy);
}

}  // namespace

void AddProductKernels(KernelLibrary& library) {
  library.Add("matmul", ChooseMatmul);
  library.Add("linear", ChooseMatmul);
  library.Add("conv", ChooseConv);
  library.Add("attention", ChooseAttention);
  library.Add("attention_grad", ChooseAttentionGrad);
}

}  // namespace weir::cpu
