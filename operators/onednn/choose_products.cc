#include <utility>
#include <vector>

#include "operators/defs/matrix.h"
#include "operators/defs/window.h"
#include "operators/onednn/choose.h"
#include "operators/onednn/kernels/products.h"
#include "platform/onednn/version.h"

namespace weir::onednn {
namespace {

std::optional<std::string> ObjectionToActivation(const Epilogue& epilogue) {
  return epilogue.activation ? ObjectionTo(*epilogue.activation) : std::nullopt;
}

KernelChoice OverResidual(KernelChoice choice, const Epilogue& epilogue) {
  if (epilogue.residual) choice.in_place_inputs = {Epilogue::kResidualInput};
  return choice;
}

KernelChoice ChooseMatmul(const Problem& p) {
  const std::optional<Epilogue> epilogue = MatmulEpilogueOf(p);
  if (!epilogue) return Decline("the bias is not a row, or the residual broadcasts");
  if (const auto objection = ObjectionToActivation(*epilogue)) return Decline(*objection);
  const MatmulSizes sizes = MatmulSizesOf(p);
  const bool constant = p.inputs[1].constant.defined() && sizes.b_batch.element_count() == 1;
  return OverResidual(Accept<Matmul>({sizes, *epilogue, constant, ThreadsOf(p)}), *epilogue);
}

// Formats for the input and the output, the fastest first. Below AVX-512, blocks of 8 channels beat
// channels-last, which is what oneDNN would pick.
std::vector<std::pair<Format, Format>> ConvFormats(const ConvGeometry& conv) {
  using enum Format;
  std::vector<std::pair<Format, Format>> formats;
  const InstructionSet set = EffectiveInstructionSet();
  const bool prefers_blocks = set != InstructionSet::kOther && set != InstructionSet::kAvx512;
  if (prefers_blocks && conv.output_channels % 8 == 0) {
    if (conv.input_channels % 8 == 0) formats.emplace_back(kBlocked8, kBlocked8);
    // A first layer reads its few channels as they are fed.
    if (conv.input_channels < 8 && conv.groups == 1) formats.emplace_back(kPlain, kBlocked8);
  }
  formats.emplace_back(kChannelsLast, kChannelsLast);
  formats.emplace_back(kPlain, kPlain);
  return formats;
}

KernelChoice ChooseConv(const Problem& p) {
  const std::optional<Epilogue> epilogue = ConvEpilogueOf(p);
  if (!epilogue) return Decline("the residual broadcasts");
  if (const auto objection = ObjectionToActivation(*epilogue)) return Decline(*objection);
  // oneDNN 3.13's SSE4.1 code, which AVX uses too, crashes on a residual's unaligned pixels.
  const InstructionSet set = EffectiveInstructionSet();
  if (epilogue->residual && (set == InstructionSet::kSse41 || set == InstructionSet::kAvx)) {
    return Decline("adding a residual needs AVX2");
  }
  const ConvGeometry conv = ConvGeometryOf(p);
  KernelChoice choice;
  for (const auto& [input, output] : ConvFormats(conv)) {
    choice = Accept<Conv>(
        {conv, *epilogue, input, output, p.inputs[1].constant.defined(), ThreadsOf(p)});
    choice.output_layout = LayoutOf(output, conv.output_channels);
    choice.input_layouts = {LayoutOf(input, conv.input_channels), {}, {}, choice.output_layout};
    if (!IsReference(choice)) break;
  }
  return OverResidual(std::move(choice), *epilogue);
}

KernelChoice ChooseConvGrad(const Problem& p) {
  const ConvGeometry conv = ConvGeometryOf(p);
  const bool of_weights = p.op().type == "conv_grad_weights";
  KernelChoice choice;
  for (const auto& [input, output] : ConvFormats(conv)) {
    const Conv::Params params{conv,        {}, input, output, p.inputs[1].constant.defined(),
                              ThreadsOf(p)};
    choice = of_weights ? Accept<ConvGradWeights>(params) : Accept<ConvGradInput>(params);
    const Layout x = LayoutOf(input, conv.input_channels);
    choice.input_layouts = {LayoutOf(output, conv.output_channels), of_weights ? x : Layout{}};
    choice.output_layout = of_weights ? Layout{} : x;
    if (!IsReference(choice)) break;
  }
  return choice;
}

}  // namespace

void AddProductKernels(KernelLibrary& library) {
  library.Add("matmul", ChooseMatmul);
  library.Add("linear", ChooseMatmul);
  library.Add("conv", ChooseConv);
  library.Add("conv_grad_input", ChooseConvGrad);
  library.Add("conv_grad_weights", ChooseConvGrad);
}

}  // namespace weir::onednn
