// The fused layers that ONNX Runtime's optimisers write, in the domain com.microsoft.

#include <algorithm>
#include <numeric>

#include "operators/import/onnx/formula.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"
#include "platform/runtime/visit_dtype.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

constexpr float kDefaultEpsilon = 1e-12F;

Term PlusInput(NodeContext& node, const Term& x, size_t input) {
  return node.has_input(input) ? x + InputAs(node, input, x.dtype()) : x;
}

Rule BiasedGelu(const char* type) {
  return [type](NodeContext& node) { return PlusInput(node, Input(node, 0), 1).Call(type).name(); };
}

std::string QuickGelu(NodeContext& node) {
  const Term x = Input(node, 0);
  const float alpha = node.number("alpha", 1.702F);
  return alpha == 1 ? x.Call("silu") : x * (x * alpha).Call("sigmoid");
}

Attributes Epsilon(NodeContext& node) {
  return {{"epsilon", double{node.number("epsilon", kDefaultEpsilon)}}};
}

// The inputs from the third up to the bias of the sum are the normalisation's own.
Rule SkipNormalization(const char* type, size_t bias) {
  return [type, bias](NodeContext& node) {
    const Term sum = PlusInput(node, WideInput(node, 0), bias) + WideInput(node, 1);
    if (node.has_output(3)) node.SetOutput(3, Cast(sum, node.dtype(0)));
    Names weights = {InputAs(node, 2, sum.dtype()).name()};
    if (bias > 3 && node.has_input(3)) weights.push_back(InputAs(node, 3, sum.dtype()));
    return Cast(sum.Call(type, weights, Epsilon(node)), node.dtype(2)).name();
  };
}

std::string EmbedLayerNormalization(NodeContext& node, bool is_quantized) {
  enum Slot : uint8_t {
    kIds,
    kSegmentIds,
    kWords,
    kPlaces,
    kSegments,
    kScale,
    kBias,
    kMask,
    kPlaceIds
  };
  // The quantised op has, after the mask, a scale for each of its five weights, then a zero point.
  const auto floats = [&](Slot slot, const Term& x) {
    if (!is_quantized) return IsHalf(x.dtype()) ? Cast(x, DType::kF32) : x;
    return Cast(Centered(node, x, slot + 11), DType::kF32) * Input(node, slot + 6);
  };
  const auto rows = [&](Slot table, const Term& indices) {
    return floats(table, Gather(Input(node, table), indices));
  };
  // It says only whether the second output is there.
  node.Ignore("mask_index_type");
  const Term ids = Input(node, kIds);
  const bool has_places = !is_quantized && node.has_input(kPlaceIds);
  Term sum = rows(kWords, ids);
  sum = sum + rows(kPlaces, has_places ? Input(node, kPlaceIds) : Iota(ShapeOf(ids, 1)));
  if (node.has_input(kSegmentIds)) sum = sum + rows(kSegments, Input(node, kSegmentIds));
  node.SetOutput(1, node.has_input(kMask) ? SumOver(Input(node, kMask), {1})
                                          : Filled(ShapeOf(ids, 0, 1), DType::kI32, 0));
  const DType result = is_quantized ? DType::kF32 : node.dtype(kWords);
  if (node.has_output(2)) node.SetOutput(2, Cast(sum, result));
  Names weights;
  for (const Slot slot : {kScale, kBias}) weights.push_back(floats(slot, Input(node, slot)));
  return Cast(sum.Call("layer_norm", weights, Epsilon(node)), result);
}

// The flag moves the first axis behind the batch's.
Term Factor(NodeContext& node, size_t input, const char* flag) {
  if (!node.flag(flag, false)) return Input(node, input);
  const int64_t rank = RankOf(node, input);
  if (rank < 3) Fail("with {} = 1 for an input without a batch", flag);
  Integers perm(rank);
  std::iota(perm.begin(), perm.end(), 0);
  std::rotate(perm.begin(), perm.begin() + 1, perm.end() - 1);
  return Transpose(Input(node, input), perm);
}

std::string FusedMatMul(NodeContext& node) {
  const Term a = Factor(node, 0, "transBatchA");
  const Term b = Factor(node, 1, "transBatchB");
  const Term product = a.Call("matmul", {b},
                              {{"transpose_a", node.flag("transA", false) && node.rank(0) != 1},
                               {"transpose_b", node.flag("transB", false) && node.rank(1) != 1}});
  const float alpha = node.number("alpha", 1);
  return alpha == 1 ? product : product * alpha;
}

Term Activated(NodeContext& node, const Term& x, const std::vector<float>& numbers) {
  const std::string name = node.text("activation", "");
  if (name.empty()) return x;
  if (name == "Relu" || name == "Tanh" || name == "Sigmoid") return x.Call(ToLower(name));
  if (name == "HardSwish") return x.Call("hard_swish");
  if (name == "LeakyRelu" && !numbers.empty()) {
    return x.Call("leaky_relu", {}, {{"alpha", numbers[0]}});
  }
  if (name == "HardSigmoid" && numbers.size() == 2) {
    return x.Call("hard_sigmoid", {}, {{"alpha", numbers[0]}, {"beta", numbers[1]}});
  }
  if (name != "Clip" || numbers.size() != 2) Fail("with the activation {}", Quoted(name));
  return x.Call("clip", {}, {{"min", numbers[0]}, {"max", numbers[1]}});
}

std::string FusedConv(NodeContext& node) {
  const Term y = PlusInput(node, {node, Apply("Conv", node), node.dtype(0)}, 3);
  const bool has_numbers = node.has("activation_params");
  return Activated(node, y, has_numbers ? node.numbers("activation_params") : std::vector<float>());
}

std::string FusedGemm(NodeContext& node) {
  std::vector<float> numbers;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (node.has(name)) numbers.push_back(node.number(name));
  }
  return Activated(node, {node, Apply("Gemm", node), node.dtype(0)}, numbers);
}

}  // namespace

void AddContribRules(Rules& rules) {
  rules["com.microsoft.BiasGelu"] = BiasedGelu("gelu");
  rules["com.microsoft.EmbedLayerNormalization"] = [](NodeContext& node) {
    return EmbedLayerNormalization(node, false);
  };
  rules["com.microsoft.FastGelu"] = BiasedGelu("gelu_tanh");
  rules["com.microsoft.FusedConv"] = FusedConv;
  rules["com.microsoft.FusedGemm"] = FusedGemm;
  rules["com.microsoft.FusedMatMul"] = FusedMatMul;
  rules["com.microsoft.Gelu"] = SameAs("gelu", 1);
  rules["com.microsoft.QEmbedLayerNormalization"] = [](NodeContext& node) {
    return EmbedLayerNormalization(node, true);
  };
  rules["com.microsoft.QuickGelu"] = QuickGelu;
  rules["com.microsoft.SkipLayerNormalization"] = SkipNormalization("layer_norm", 4);
  rules["com.microsoft.SkipSimplifiedLayerNormalization"] = SkipNormalization("rms_norm", 3);
  // ONNX Runtime puts it in the standard domain.
  rules["SimplifiedLayerNormalization"] = [](NodeContext& node) {
    return Apply("RMSNormalization", node);
  };
}

}  // namespace weir::onnx_import
