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

}  // namespace

void AddProductKernels(KernelLibrary& library) {
  library.Add("matmul", ChooseMatmul);
  library.Add("linear", ChooseMatmul);
  library.Add("conv", ChooseConv);
}

}  // namespace weir::cpu
