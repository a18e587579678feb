#include "framework/storage.h"
#include "operators/cpu/kernels/channelwise.h"
#include "operators/cpu/kernels/conv.h"
#include "operators/cpu/kernels/direct_conv.h"
#include "operators/cpu/kernels/general_products.h"
#include "operators/cpu/kernels/matmul.h"
#include "operators/cpu/kernels/vector_matmul.h"
#include "operators/cpu/kernels/winograd.h"
#include "operators/cpu/library.h"
#include "operators/defs/matrix.h"
#include "operators/defs/window.h"

namespace weir::cpu {
namespace {

constexpr size_t kLargeWeights = 1 << 20;

KernelChoice ChooseMatmul(const Problem& p) {
  const MatmulSizes sizes = MatmulSizesOf(p);
  if (p.dtype() != DType::kF32) {
    if (p.op().type != "matmul" || SizeOf(p.dtype()) < 4) return DeclineDType(p.dtype());
    return Accept<GeneralMatmul>({sizes, p.dtype(), p.threads});
  }
  const std::optional<Epilogue> epilogue = MatmulEpilogueOf(p);
  if (!epilogue) return Decline("the bias is not a row, or the residual broadcasts");
  const bool prepacked = p.inputs[1].constant.defined() && sizes.b_batch.element_count() == 1;
  // An embedding that the last layer shares is in memory already, in the form that suits one row.
  const bool is_at_hand = prepacked && sizes.transpose_b && p.inputs[1].bytes() >= kLargeWeights &&
                          Storage::Of(p.inputs[1].constant)->data_if_present() != nullptr;
  KernelChoice choice = sizes.m == 1 && (!prepacked || is_at_hand)
                            ? Accept<VectorMatmul>({sizes, *epilogue, p.threads})
                            : Accept<PackedMatmul>({sizes, *epilogue, prepacked, p.threads});
  if (epilogue->residual) choice.in_place_inputs = {Epilogue::kResidualInput};
  return choice;
}

KernelChoice ByGemm(ConvParams params) {
  params.planar_input = false;
  return Accept<GemmConv>(params);
}

KernelChoice ByTables(ConvParams params) {
  if (!CanSweep(params.geometry)) return Decline("the input is empty, or mostly padding");
  KernelChoice choice = Accept<DirectConv>(params);
  if (params.planar_input) choice.input_layouts = {Layout{}};
  return choice;
}

template <int64_t kSide>
KernelChoice ByWinograd(ConvParams params) {
  if (!FitsWinograd(params.geometry)) return Decline("needs 3 x 3 filters, stride 1 and one group");
  params.planar_input = false;
  return Accept<WinogradConv<kSide>>(params);
}

KernelChoice ByRule(ConvParams params) {
  const ConvGeometry& conv = params.geometry;
  if (conv.is_depthwise()) return Accept<DepthwiseConv>(params);
  if (const int side = BestWinogradSide(params); side > 0) {
    return side == 2 ? ByWinograd<2>(params) : ByWinograd<4>(params);
  }
  const bool needs_no_table = params.prepacked && IsPointwise(conv.window) && !params.planar_input;
  return needs_no_table || !CanSweep(conv) ? ByGemm(params) : ByTables(params);
}

KernelChoice ChooseConv(KernelChoice (*algorithm)(ConvParams), const Problem& p) {
  const ConvGeometry geometry = ConvGeometryOf(p);
  const std::optional<Epilogue> epilogue = ConvEpilogueOf(p);
  if (!epilogue) return Decline("the residual broadcasts");
  if (p.dtype() == DType::kF64 && !epilogue->residual && !epilogue->activation) {
    return Accept<GeneralConv>({geometry, epilogue->bias, p.threads});
  }
  if (p.dtype() != DType::kF32) return DeclineDType(p.dtype());
  // With more channels, a window would touch too many cache lines.
  constexpr int64_t kMostPlanes = 8;
  const int64_t channels = geometry.input_channels;
  KernelChoice choice = algorithm(
      {.geometry = geometry,
       .epilogue = *epilogue,
       .prepacked = p.inputs[1].constant.defined(),
       .threads = p.threads,
       .planar_input = p.inputs[0].layout.is_plain() && channels > 1 && channels <= kMostPlanes});
  const Layout x =
      choice.input_layouts.empty() ? Layout::ChannelsLast(p.shape(0)) : choice.input_layouts[0];
  choice.output_layout = Layout::ChannelsLast(p.output().shape);
  choice.input_layouts = {x, {}, {}, choice.output_layout};
  if (epilogue->residual) choice.in_place_inputs = {Epilogue::kResidualInput};
  return choice;
}

}  // namespace

void AddProductKernels(KernelLibrary& library) {
  library.Add("matmul", ChooseMatmul);
  library.Add("linear", ChooseMatmul);
  library.Add("conv", std::bind_front(ChooseConv, ByRule));
  library.variants["conv"] = {{"gemm", std::bind_front(ChooseConv, ByGemm)},
                              {"direct", std::bind_front(ChooseConv, ByTables)},
                              {"winograd2", std::bind_front(ChooseConv, ByWinograd<2>)},
                              {"winograd4", std::bind_front(ChooseConv, ByWinograd<4>)}};
}

}  // namespace weir::cpu
