#include <algorithm>

#include "framework/tensor_values.h"
#include "operators/import/paddle/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {
namespace {

Attributes Sampling(NodeContext& node) {
  const std::string method = node.text("interp_method", "bilinear");
  if (method != "nearest" && method != "bilinear" && method != "bicubic") {
    Fail("with interp_method = {}", Quoted(method));
  }
  const bool aligns_corners = node.flag("align_corners", true);
  const bool is_centered =
      (node.integer("align_mode", 1) == 0 && method == "bilinear") || method == "bicubic";
  // "bilinear" is "linear", and "bicubic" is "cubic".
  Attributes attributes = {{"mode", method == "nearest" ? method : method.substr(2)},
                           {"axes", Ints{2, 3}}};
  const char* unaligned = is_centered ? "pytorch_half_pixel" : "asymmetric";
  attributes["coordinate_transformation_mode"] = aligns_corners ? "align_corners" : unaligned;
  if (method == "nearest")
    attributes["nearest_mode"] = aligns_corners ? "round_prefer_ceil" : "floor";
  return attributes;
}

// The factors of the height and the width as f32, or nothing if none is given.
std::optional<Term> Scales(NodeContext& node) {
  if (!node.has("scale")) return std::nullopt;
  if (!node.is_fixed("scale")) {
    return Term(node, node.As("scale", DType::kF32), DType::kF32).Call("expand", {node.Longs({2})});
  }
  std::vector<float> scales = ValuesAs<float>(node.value("scale"));
  if (scales.empty() || scales[0] <= 0) return std::nullopt;
  if (scales.size() > 2) Fail("with {} scales", scales.size());
  return Term(node, node.Constant(Tensor::FromValues<float>({2}, {scales.front(), scales.back()})),
              DType::kF32);
}

// The first version of these ops samples by the ratio of the sizes, even if a scale is given.
std::string Resize(NodeContext& node, bool is_first_version) {
  for (const char* key : {"scale", "out_d", "out_h", "out_w"}) node.Ignore(key);
  const Attributes attributes = Sampling(node);
  return InChannelsFirst(node, [&](const Term& x) {
    const auto to_sizes = [&](const std::string& sizes) {
      return x.Call("resize", {"", "", sizes}, attributes);
    };
    if (node.has_input("size")) return to_sizes(node.List("size"));
    const std::optional<Term> scales = Scales(node);
    if (!scales) return to_sizes(node.Longs({node.integer("out_h"), node.integer("out_w")}));
    if (!is_first_version) return x.Call("resize", {"", *scales}, attributes);
    return to_sizes(node.Cast(node.Cast(node.Sizes(x, 2), DType::kF32) * *scales, DType::kI64));
  });
}

}  // namespace

void AddResizeRules(Rules& rules) {
  for (const char* type : {"nearest_interp", "bilinear_interp", "bicubic_interp"}) {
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
