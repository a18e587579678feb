// Resizing and transposed convolution, with results worked out from ONNX's formulas.

#include "tests/operators/cases/table.h"

namespace weir::cases {
namespace {

void AddNearest(Table& t) {
  t.Add("double", "resize(<f32|f16|u8|i64>[2,2]{1:4}, _, f32[2]{1,2})", "$1[2,4]{1,1,2,2,3,3,4,4}");
  t.Add("bools", "resize(bool[2]{1,0}, f32[0], f32[0], [4])", "bool[4]{1,1,0,0}");
  t.Add("same", "resize(f32[2,2]{1:4}, _, f32[2]{1,1})", "f32[2,2]{1:4}");
  // The coordinates are 0.5 and 2.5.
  t.Add("down", "resize(f32[4]{1:4}, _, _, [2], nearest_mode=<round_prefer_floor|floor>)",
        "f32[2]{1,3}");
  t.Add("up", "resize(f32[4]{1:4}, _, _, [2], nearest_mode=<round_prefer_ceil|ceil|by_scale>)",
        "f32[2]{2,4}");
  t.Add("by_scale",
        "resize(f32[2]{1,2}, _, _, [3], coordinate_transformation_mode=asymmetric,"
        " nearest_mode=by_scale)",
        "f32[3]{1,1,2}");
  t.Add("tensorflow",
        "resize(f32[4]{1:4}, _, _, [2], coordinate_transformation_mode=tf_half_pixel_for_nn)",
        "f32[2]{2,4}");
  // In f64, 10 * 0.7f is below 7, and 3 / 0.6f below 5.
  t.Add("size_in_f32", "resize(f32[10]{5~5}, _, f32[1]{0.7})", "f32[7]{5~5}");
  t.Add("position_in_f32",
        "resize(f32[7]{0:6}, _, f32[1]{0.6}, coordinate_transformation_mode=asymmetric,"
        " nearest_mode=floor)",
        "f32[4]{0,1,3,5}");
  t.Add("smaller", "resize(f32[2,4]{1:8}, _, _, [2,2], keep_aspect_ratio_policy=not_larger)",
        "f32[1,2]{1,3}");
  t.Add("larger",
        "resize(f32[1,1,2]{1,2}, _, _, [1,2], axes=[-1,1], keep_aspect_ratio_policy=not_smaller)",
        "f32[1,2,4]{1,1,2,2,1,1,2,2}");
  t.Add("empty", "resize(f32[0,2], _, f32[2]{1,2})", "f32[0,4]");
  t.Add("to_empty", "resize(f32[2], _, f32[1]{0.25})", "f32[0]");
  t.Add("threads", "resize(f32[1,7,50,60]{2~2}, _, f32[4]{1,1,3,2})", "f32[1,7,150,120]{2~2}");
  t.Add("after_conv", "resize(conv(f32[1,1,1,2]{1,2}, f32[2,1,1,1]{1,10}), _, f32[4]{1,1,2,1.5})",
        "f32[1,2,2,3]{1,1,2,1,1,2,10,10,20,10,10,20}");
  t.Add("channels_after_conv",
        "resize(conv(f32[1,1,1,2]{1,2}, f32[2,1,1,1]{1,10}), _, f32[4]{1,2,1,1})",
        "f32[1,4,1,2]{1,2,1,2,10,20,10,20}");
}

void AddInterpolation(Table& t) {
  t.Add("linear", "resize(<f32|f64|f16|u8>[2,2]{0,16,32,48}, _, _, [3,4], mode=linear)",
        "$1[3,4]{0,4,12,16,16,20,28,32,32,36,44,48}");
  t.Add("rounded", "resize(i8[2]{0,-3}, _, _, [4], mode=linear)", "i8[4]{0,-1,-2,-3}");
  t.Add("corners",
        "resize(f32[2]{0,8}, _, _, [5], mode=linear, coordinate_transformation_mode=align_corners)",
        "f32[5]{0:8}");
  t.Add("one", "resize(f32[2]{2,8}, _, _, [1], mode=linear)", "f32[1]{5}");
  t.Add("one",
        "resize(f32[2]{2,8}, _, _, [1], mode=linear,"
        " coordinate_transformation_mode=<pytorch_half_pixel|align_corners|asymmetric>)",
        "f32[1]{2}");
  t.Add("symmetric",
        "resize(f32[5]{0:4}, _, f32[1]{0.5}, mode=linear,"
        " coordinate_transformation_mode=half_pixel_symmetric)",
        "f32[2]{1,3}");
  t.Add("crop",
        "resize(f32[3]{0:8}, f32[2]{0.25,1.25}, _, [3], mode=linear, extrapolation_value=-1.0,"
        " coordinate_transformation_mode=tf_crop_and_resize)",
        "f32[3]{2,6,-1}");
  // The weights are 1, 3, 3 and 1 eighths.
  t.Add("antialias", "resize(f32[4]{8,0,16,0}, _, _, [2], mode=linear, antialias=true)",
        "f32[2]{6,6}");
  // Halfway, the weights are -3, 19, 19 and -3 over 32, or -1, 9, 9 and -1 over 16.
  t.Add("cubic", "resize(f32[4]{0,32,0,0}, _, _, [2], mode=cubic)", "f32[2]{19,-3}");
  t.Add("saturated", "resize(u8[4]{0,32,0,0}, _, _, [2], mode=cubic)", "u8[2]{19,0}");
  t.Allow({.relative = 2});
  t.Add("cubic_inside",
        "resize(f32[4]{0,17,0,0}, _, _, [2], mode=cubic, cubic_coeff_a=-0.5, exclude_outside=true)",
        "f32[2]{9,-1}");
  t.Allow(kExact);
  t.Add("shares",
        "resize_grad(f32[4]{4,8,12,16}, f32[2], _, _, [4], mode=linear, axes=[0], antialias=false,"
        " coordinate_transformation_mode=half_pixel, nearest_mode=floor, cubic_coeff_a=-0.5,"
        " exclude_outside=false, extrapolation_value=9.0, keep_aspect_ratio_policy=stretch)",
        "f32[2]{13,27}");
  t.Add("empty", "resize_grad(f32[0,4], f32[1,2], _, _, [0,4])", "f32[1,2]{0,0}");

  t.Refuse("request", "resize(f32[2]<|, _, f32[1]{2}, [4]>)", "either scales or sizes");
  t.Refuse("count", "resize(f32[2,2], _, f32[1]{2})", "scales has 1 values");
  t.Refuse("scale", "resize(f32[2], _, f32[1]{<0|-1|nan|inf>})", "Use positive numbers");
  t.Refuse("huge", "resize(f32[2], _, f32[1]{1e30})", "overflows");
  t.Refuse("size", "resize(f32[2], _, _, [-1])", "sizes holds -1");
  t.Refuse("from_empty", "resize(f32[0], _, _, [2])", "axis 0 is empty");
  t.Refuse("mode", "resize(f32[2], _, _, [2], mode=area)", "Use one of nearest");
}

void AddTransposed(Table& t) {
  t.Allow(kProducts);
  // All that the windows cover is 1, 10, 102, 20, 200.
  const auto add = [&](const char* name, const std::string& attributes, const char* results) {
    const std::string call =
        "conv_transpose(<f32|f64>[1,1,2]{1,2}, $1[1,1,3]{1,10,100}, strides=[2]" + attributes + ")";
    t.Add(name, call.c_str(), results);
  };
  add("whole", "", "$1[1,1,5]{1,10,102,20,200}");
  add("pads", ", pads=[1,2]", "$1[1,1,2]{10,102}");
  add("wide_pads", ", pads=[4,0]", "$1[1,1,1]{200}");
  add("output_padding", ", pads=[1,1], output_padding=[1]", "$1[1,1,4]{10,102,20,200}");
  add("upper", ", auto_pad=same_upper", "$1[1,1,4]{1,10,102,20}");
  add("lower", ", auto_pad=same_lower", "$1[1,1,4]{10,102,20,200}");
  add("shorter", ", output_shape=[2]", "$1[1,1,2]{102,20}");
  add("longer", ", output_shape=[8]", "$1[1,1,8]{1,10,102,20,200,0,0,0}");
  t.Add(
      "groups",
      "conv_transpose(<f32|f16>[1,2,1]{1,2}, $1[2,1,2]{1:4}, $1[2]{10,20}, group=2, dilations=[2])",
      "$1[1,2,3]{11,10,12,26,20,28}");
  t.Add("channels",
        "conv_transpose(f32[1,2,1,2]{1:4}, f32[2,2,2,1]{1:8}, f32[2]{0,100}, strides=[2,1])",
        "f32[1,2,2,2]{16,22,20,28,124,134,128,140}");
  t.Add("empty", "conv_transpose(f32[0,2,3], f32[2,4,2])", "f32[0,4,4]");
  t.Refuse("depth", "conv_transpose(f32[1,2,3], f32[3,2,2])", "differ, 2 vs 3");
  t.Refuse("pads", "conv_transpose(f32[1,1,1], f32[1,1,2], pads=[1,1])", "an output size is 0");
}

}  // namespace

void AddResamplingCases(Table& t) {
  AddNearest(t);
  AddInterpolation(t);
  AddTransposed(t);
}

}  // namespace weir::cases
