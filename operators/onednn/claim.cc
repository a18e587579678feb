// The automatic rule: where oneDNN goes ahead of Weir's own kernels if nobody has said. It claims
// only what it does clearly faster, since it also costs reorders, and a millisecond for each new
// shape. docs/backends.md has the measurements.

#include "operators/defs/matrix.h"
#include "operators/defs/normalization.h"
#include "operators/defs/window.h"
#include "operators/onednn/choose.h"
#include "platform/onednn/version.h"

namespace weir::onednn {
namespace {

// Below this, the cost of a call into oneDNN outweighs any gain.
constexpr int64_t kLeastFlops = 1 << 14;

const char* AdvantageInConv(const Problem& p) {
  const ConvGeometry conv = ConvGeometryOf(p);
  const bool narrow = conv.groups > 1 && !conv.is_depthwise() && conv.group_outputs() < 32;
  return narrow ? "few filters share each window" : nullptr;
}

const char* AdvantageInMatmul(const Problem& p) {
  const MatmulSizes sizes = MatmulSizesOf(p);
  if (sizes.n < 4) return "the product has few columns";
  const bool packs_in_each_run = !p.inputs[1].constant.defined();
  return packs_in_each_run && sizes.m > 1 && sizes.m <= 8
             ? "too few rows repay packing a variable matrix"
             : nullptr;
}

// Null if it has none.
const char* Advantage(const Problem& p) {
  const std::string& type = p.op().type;
  const bool is_matmul = type == "matmul" || type == "linear";
  const bool is_conv_grad = type.starts_with("conv_grad");
  const bool is_conv = type == "conv" || is_conv_grad;
  if ((is_matmul || is_conv) && EffectiveInstructionSet() == InstructionSet::kAvx) {
    const bool falls_behind = is_conv_grad && ConvGeometryOf(p).groups > 1;
    return falls_behind ? nullptr : "the processor has AVX but not AVX2";
  }
  if (is_conv) return AdvantageInConv(p);
  if (is_matmul) return AdvantageInMatmul(p);
  if (type == "softmax" && SplitAtAxis(p).inner > 1) return "the axis is not the last";
  return type == "elu" ? "the function needs expm1" : nullptr;
}

}  // namespace

Claim ClaimFor(const Problem& problem) {
  if (!problem.def().flops || problem.def().flops(problem) < kLeastFlops) {
    return {false, "too little work to repay a call into oneDNN"};
  }
  const char* advantage = Advantage(problem);
  if (advantage == nullptr) return {false, "oneDNN has no clear lead on such a problem"};
  return {true, std::string("oneDNN is faster where ") + advantage};
}

}  // namespace weir::onednn
