// Views, and the ops that make tensors from sizes and attributes.

#include "tests/operators/cases/table.h"

namespace weir::cases {
namespace {

void AddViews(Table& t) {
  t.Add("dtypes", "identity(<f32|bf16|bool>[2]{0,1})", "$1[2]{0,1}");

  t.Add("target", "reshape(f32[2,3,2]{1:12}, [<2,6|-1,6|0,-1|0,6>])", "f32[2,6]{1:12}");
  t.Add("to_scalar", "reshape(i8[1,1]{5}, [])", "i8[]{5}");
  t.Add("allowzero", "reshape(f32[0,3], [3,0], allowzero=true)", "f32[3,0]");
  t.Add("empty", "reshape(f32[0,4], [-1,2])", "f32[0,2]");
  t.Add("empty_batch", "reshape(f32[0,2,3], [0,-1])", "f32[0,6]");
  t.Refuse("count", "reshape(f32[2,3], [5])", "the numbers of elements differ, 6 vs 5");
  t.Refuse("remainder", "reshape(f32[2,3], [4,-1])", "6 elements do not divide into parts of 4");
  t.Refuse("two_open", "reshape(f32[2,3], [-1,-1])", "several -1");
  t.Refuse("negative", "reshape(f32[2,3], [-2,-3])", "negative");
  t.Refuse("no_twin", "reshape(f32[2], [2,0])", "0 copies axis 1");

  t.Add("default", "flatten(f32[2,3,2]{1:12})", "f32[2,6]{1:12}");
  t.Add("first", "flatten(f32[2,3,2]{1:12}, axis=0)", "f32[1,12]{1:12}");
  t.Add("negative", "flatten(f32[2,3,2]{1:12}, axis=-1)", "f32[6,2]{1:12}");
  t.Add("past_last", "flatten(f32[2,3,2]{1:12}, axis=3)", "f32[12,1]{1:12}");
  t.Refuse("axis", "flatten(f32[2], axis=2)", "there is no axis 2");

  t.Add("all", "squeeze(f32[1,2,1]{1,2})", "f32[2]{1,2}");
  t.Add("axes", "squeeze(f32[1,2,1]{1,2}, [-1])", "f32[1,2]{1,2}");
  t.Refuse("size", "squeeze(f32[1,2], [1])", "axis 1 has size 2");

  t.Add("axes", "unsqueeze(f32[2,3]{1:6}, [-1,1])", "f32[2,1,3,1]{1:6}");
  t.Add("scalar", "unsqueeze(i64[]{7}, i64[]{0})", "i64[1]{7}");
  t.Refuse("twice", "unsqueeze(f32[2], [0,0])", "axis 0 is listed twice");
}

void AddSources(Table& t) {
  t.Add("dtypes", "constant(value=<f32|f16|i64>[2,1]{1,-2})", "$1[2,1]{1,-2}");

  t.Add("zeros", "constant_of_shape([2,1])", "f32[2,1]{0,0}");
  t.Add("value", "constant_of_shape([<|0|5|3,333>], value=<u8|f16|i64>[1]{7})", "$2[$1]{7:7}");
  t.Refuse("value", "constant_of_shape([2], value=f32[2])", "value has 2 elements");
  t.Refuse("negative", "constant_of_shape([-2])", "negative");

  t.Add("rising", "range(<f32|f64|f16|i16|i32|i64|u8>[]{3}, $1[]{10}, $1[]{3})", "$1[3]{3,6,9}");
  t.Add("falling", "range(<f32|i32>[]{10}, $1[]{4}, $1[]{-2})", "$1[3]{10,8,6}");
  t.Add("fractions", "range(f32[]{0}, f32[]{1}, f32[]{0.25})", "f32[4]{0:0.75}");
  t.Add("empty", "range(<f32|i64>[]{5}, $1[]{<5|2>}, $1[]{1})", "$1[0]");
  t.Add("beyond_double", "range(i64[]{9007199254740993}, i64[]{9007199254740995}, i64[]{1})",
        "i64[2]{9007199254740993,9007199254740994}");
  t.Add(
      "widest",
      "range(i64[]{-9223372036854775808}, i64[]{9223372036854775807}, i64[]{9223372036854775807})",
      "i64[3]{-9223372036854775808,-1,9223372036854775806}");
  t.Refuse("delta", "range(i32[]{0}, i32[]{5}, i32[]{0})", "delta is 0");

  t.Add("whole", "shape(f16[2,0,4])", "i64[3]{2,0,4}");
  t.Add("scalar", "shape(f32[])", "i64[0]");
  t.Add("part", "shape(f32[2,3,4], <start=1,end=2|start=-2,end=-1>)", "i64[1]{3}");
  t.Add("clamped", "shape(f32[2,3], start=-9, end=9)", "i64[2]{2,3}");
  t.Add("crossed", "shape(f32[2,3], start=2, end=1)", "i64[0]");
  t.Add("matrix", "size(f32[2,3])", "i64[]{6}");
  t.Add("scalar", "size(f32[])", "i64[]{1}");
  t.Add("of_sizes",
        "concat(gather(shape(f32[2,3,4]), constant(value=i64[2]{2,0})), "
        "constant(value=i64[1]{-1}), axis=0)",
        "i64[3]{4,2,-1}");
}

}  // namespace

void AddShapeCases(Table& t) {
  AddViews(t);
  AddSources(t);
}

}  // namespace weir::cases
