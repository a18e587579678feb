#include <algorithm>

#include "framework/tensor_values.h"
#include "operators/import/paddle/rules.h"
#include "operators/import/sampling.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {
namespace {

Attributes Interpolation(NodeContext& node, int64_t axes) {
  const std::string method = node.text("interp_method", "bilinear");
  if (method != "nearest" && !method.ends_with("linear") && method != "bicubic") {
    Fail("with interp_method = {}", Quoted(method));
  }
  const std::string mode = method == "nearest" ? method : method == "bicubic" ? "cubic" : "linear";
  const bool aligns_corners = node.flag("align_corners", true);
  const bool is_centered =
      (node.integer("align_mode", 1) == 0 && mode == "linear") || mode == "cubic";
  Attributes attributes = {{"mode", mode}, {"axes", AxesFrom(2, 2 + axes)}};
  const char* unaligned = is_centered ? "pytorch_half_pixel" : "asymmetric";
  attributes["coordinate_transformation_mode"] = aligns_corners ? "align_corners" : unaligned;
  if (method == "nearest")
    attributes["nearest_mode"] = aligns_corners ? "round_prefer_ceil" : "floor";
  return attributes;
}

// The factor of each spatial axis as f32, or nothing if none is given.
std::optional<Term> Scales(NodeContext& node, int64_t axes) {
  if (!node.has("scale")) return std::nullopt;
  if (!node.is_fixed("scale")) {
    return node.As("scale", DType::kF32).Call("expand", {node.Longs({axes})});
  }
  std::vector<float> scales = ValuesAs<float>(node.value("scale"));
  if (scales.empty() || scales[0] <= 0) return std::nullopt;
  if (scales.size() == 1) scales = std::vector(axes, scales[0]);
  if (std::ssize(scales) != axes) Fail("with {} scales", scales.size());
  return Term(node, node.Constant(Tensor::FromValues({axes}, scales)), DType::kF32);
}

// The first version of these ops samples by the ratio of the sizes, even if a scale is given.
std::string Resize(NodeContext& node, bool is_first_version) {
  const int64_t axes = node.rank("X") - 2;
  if (axes < 1 || axes > 3) Fail("at rank {}", node.rank("X"));
  node.Ignore("scale");
  Ints listed = {node.integer("out_d", -1), node.integer("out_h", -1), node.integer("out_w", -1)};
  listed.erase(listed.begin(), listed.end() - axes);
  const Attributes attributes = Interpolation(node, axes);
  return InChannelsFirst(node, [&](const Term& x) {
    const auto to_sizes = [&](const std::string& sizes) {
      return x.Call("resize", {"", "", sizes}, attributes);
    };
    if (node.has_input("size")) return to_sizes(node.List("size"));
    const std::optional<Term> scales = Scales(node, axes);
    if (!scales) return to_sizes(node.Longs(listed));
    if (!is_first_version) return x.Call("resize", {"", *scales}, attributes);
    return to_sizes(node.Cast(node.Cast(node.Sizes(x, 2), DType::kF32) * *scales, DType::kI64));
  });
}

std::string GridSample(NodeContext& node) {
  const int64_t axes = node.rank("X") - 2;
  if (axes < 1) Fail("at rank {}", node.rank("X"));
  const Sampling sampling = {node.text("mode", "bilinear"), node.text("padding_mode", "zeros"),
                             node.flag("align_corners", true)};
  const Term x = node.term("X");
  return SampledAtGrid(x, node.As("Grid", x.dtype()), axes, sampling);
}

}  // namespace

void AddResizeRules(Rules& rules) {
  rules.Add("grid_sampler", "grid_sample X Grid", GridSample);
  for (const char* type : {"nearest_interp", "linear_interp", "bilinear_interp", "trilinear_interp",
                           "bicubic_interp"}) {
    constexpr std::string_view kSlots =
        "SizeTensor=size OutSize=size Scale=scale data_layout=data_format";
    rules.Add(fmt::format("{} {}", type, kSlots), "",
              [](NodeContext& node) { return Resize(node, true); });
    rules.Add(fmt::format("{}_v2 {}", type, kSlots),
              fmt::format("{} X 2=size 1=size 3=scale", type),
              [](NodeContext& node) { return Resize(node, false); });
  }
}

}  // namespace weir::paddle_import
