// Normalisation, softmax and reductions.

#include "tests/operators/cases/table.h"

namespace weir::cases {
namespace {

void AddNorms(Table& t) {
  t.Allow({.of_largest = 4});
  t.Add("by_hand",
        "batch_norm(f32[1,2,2]{1,3,5,9}, f32[2]{2,3}, f32[2]{10,20}, f32[2]{1,5}, f32[2]{3,15},"
        " epsilon=1.0)",
        "f32[1,2,2]{10,12,20,23}");
  t.Add("ranks",
        "batch_norm(<f32|f64|f16>[2,5<|,7|,3,4|,2,3,4>], $1[5], $1[5], $1[5], $1[5]{0.1~2})");
  t.Add("threads", "batch_norm(f32[2,17,50,51], f32[17], f32[17], f32[17], f32[17]{0.1~2})");
  t.Add("no_variance", "batch_norm(f32[2,1,3], f32[1], f32[1], f32[1], f32[1]{0})");
  t.Refuse("channels", "batch_norm(f32[1,2,3], f32[2], f32[2], f32[3], f32[2])",
           "the numbers of channels differ, 2 vs 3");

  t.Add("by_hand", "layer_norm(f32[1,2]{1,5}, f32[2]{2,3}, f32[2]{10,20}, epsilon=12.0)",
        "f32[1,2]{9,21.5}");
  t.Add("by_hand", "rms_norm(f32[1,2]{1,7}, f32[2]{6,12}, epsilon=11.0)", "f32[1,2]{1,14}");
  t.Add("sizes", "<layer_norm|rms_norm>(f32[3,<1|7|8|17|1023|1025|4100>], f32[$2])");
  t.Add("operands", "layer_norm(f32[2,3,19], <_|f32[19]>, <_|f32[19]>)");
  t.Add("no_scale", "rms_norm(f32[<19|2,3,19>])");
  t.Add("axis", "<layer_norm|rms_norm>(f32[2,3,5], f32[3,5], axis=<1|-2|0>)");
  t.Add("broadcast", "<layer_norm|rms_norm>(f32[5,5], f32[<|1,5|5,1|5,5|1,1,5|2,1,5>])");
  t.Add("dtypes", "<layer_norm|rms_norm>(<f64|f16|bf16>[3,19], $2[19])");
  t.Add("squares_beyond_f16", "<layer_norm|rms_norm>(f16[3,19]{-900~900})");
  t.Add("threads", "<layer_norm|rms_norm>(f32[131,400], f32[400])");
  t.Add("constant_row", "layer_norm(f32[1,4]{3,3,3,3})", "f32[1,4]{0,0,0,0}");
  // The mean of squares minus the squared mean would lose every digit here.
  t.Add("large_mean", "layer_norm(f32[1,16]{100000:100015})");
  t.Add("nan_stays_in_its_row", "layer_norm(f32[2,2]{nan,1,1,5}, epsilon=12.0)",
        "f32[2,2]{nan,nan,-0.5,0.5}");
  t.Add("empty", "<layer_norm|rms_norm>(f32[<0,4|4,0>])", "f32[$2]");
  t.Refuse("axis", "<layer_norm|rms_norm|softmax>(f32[2,3], axis=2)", "no axis 2 at rank 2");
}

void AddSoftmaxes(Table& t) {
  t.Allow({.relative = 8});
  t.Add("by_hand", "softmax(f32[2]{0,1.0986122886681098})", "f32[2]{0.25,0.75}");
  t.Add("sizes", "softmax(f32[3,<1|7|8|9|16|17|1000>]{-3~3})");
  t.Add("axis", "softmax(<f32|f64|f16|bf16>[3,4,5]{-3~3}, axis=<0|1|-1>)");
  t.Add("threads", "softmax(f32[3,90,101]{-3~3}, axis=<1|2>)");
  t.Add("large", "softmax(f32[2,19]{<10000~10005|-10005~-10000>})");
  t.Add("empty", "<softmax|log_softmax>(f32[<0,4|4,0>])", "f32[$2]");

  t.Allow({.relative = 8, .absolute = 1e-30});
  t.Add("masked", "softmax(f32[4]{-inf,3,-3e38,3})", "f32[4]{0,0.5,0,0.5}");
  t.AddIeee("special", "<softmax|log_softmax>(<f32|f64>[3,2]{-inf,-inf,nan,1,inf,1})",
            "$2[3,2]{nan,nan,nan,nan,nan,nan}");

  t.Allow({.relative = 4, .absolute = 4});
  t.Add("axis", "log_softmax(<f32|f64|f16>[3,4,19]{-3~3}, axis=<0|1|-1>)");
  t.Add("beyond_exp", "log_softmax(f32[2]{0,1000})", "f32[2]{-1000,0}");
  t.Add("nearly_certain", "less(log_softmax(f32[2]{0,-20}), f32[]{-2e-9})", "bool[2]{1,1}");
  t.Add("masked", "log_softmax(f32[2]{-inf,5})", "f32[2]{-inf,0}");
  t.Refuse("integers", "softmax(i32[2])", "it needs floats");
}

void AddReductions(Table& t) {
  t.Allow({.of_largest = 4});
  t.Add("by_hand", "reduce_sum(f32[2,3]{1:6}, [1], keepdims=false)", "f32[2]{6,15}");
  t.Add("axes",
        "<reduce_sum|reduce_mean|reduce_prod|reduce_max|reduce_min>"
        "(f32[2,3,1,5], <_|[0]|[-1]|[2]|[3,0]|[1,2,3]>, keepdims=<true|false>)");
  t.Add("dtypes",
        "<reduce_sum|reduce_prod|reduce_max|reduce_min>(<f64|f16|bf16|i32|i64|u32>[4,3], [1])");
  t.Add("dtypes", "reduce_mean(<f64|f16|bf16>[4,30], [1])");
  t.Add("bool", "<reduce_max|reduce_min>(bool[3,2]{0,0,0,1,1,1}, [1])");
  t.Add("scalar", "<reduce_sum|reduce_mean|reduce_max>(f32[]{3})", "f32[]{3}");
  t.Add("no_axes", "reduce_sum(f32[2,2]{1:4}, [])", "f32[1,1]{10}");
  t.Add("noop",
        "<reduce_sum|reduce_mean|reduce_prod|reduce_max|reduce_min>"
        "(f32[2,2]{1:4}, <_|i64[0]>, noop_with_empty_axes=true)",
        "f32[2,2]{1:4}");
  t.Add("threads", "<reduce_sum|reduce_max>(f32[40,50,51], <[0]|[1]|[2]|[0,2]>)");
  t.Add("wide", "<reduce_sum|reduce_mean>(f32[2,7,4100], [1])");
  t.Add("long_sum", "reduce_mean(f32[300000]{1~2})");
  t.Add("truncates", "reduce_mean(i32[2,2]{1,2,-1,-2}, [1])", "i32[2,1]{1,-1}");
  t.Add("wide_sum", "reduce_mean(i8[3]{127,127,127})", "i8[1]{127}");
  t.Add("beyond_double", "reduce_sum(i64[2]{9007199254740992,1})", "i64[1]{9007199254740993}");
  t.Add("beyond_double", "reduce_min(u64[2]{18446744073709551615,18446744073709551614})",
        "u64[1]{18446744073709551614}");
  t.Add("nothing", "reduce_sum(f32[2,0], [1])", "f32[2,1]{0,0}");
  t.Add("nothing", "reduce_prod(f32[0,2], [0])", "f32[1,2]{1,1}");
  t.Add("nothing", "reduce_mean(f32[0])", "f32[1]{nan}");
  t.Add("nothing", "reduce_max(f32[0,3,0], [0,2])", "f32[1,3,1]{-inf,-inf,-inf}");
  t.Add("nothing", "reduce_min(i8[0])", "i8[1]{127}");
  t.Add("nan", "<reduce_sum|reduce_max|reduce_min>(f32[2,2]{nan,1,1,nan}, [1])",
        "f32[2,1]{nan,nan}");
  t.Refuse("axis_twice", "reduce_sum(f32[2,2], [1,-1])", "axis 1 is listed twice");
  t.Refuse("bool", "reduce_sum(bool[2])", "it needs numbers, not bool");

  t.Add("axis", "<arg_max|arg_min>(<f32|f16|i8|u64>[3,4,5], axis=<0|1|-1>)");
  t.Add("threads", "<arg_max|arg_min>(f32[300,301], keepdims=false)");
  t.Add("first_tie", "<arg_max|arg_min>(f32[3]{2,2,2})", "i64[1]{0}");
  t.Add("last_tie", "arg_max(f32[4]{3,1,3,2}, select_last_index=true)", "i64[1]{2}");
  t.Add("last_tie", "arg_min(i32[4]{1,3,1,2}, select_last_index=true)", "i64[1]{2}");
  t.Add("beyond_double", "arg_max(i64[2]{9007199254740992,9007199254740993})", "i64[1]{1}");
  t.Add("nan", "<arg_max|arg_min>(f32[4]{-inf,nan,inf,nan})", "i64[1]{1}");
  t.Refuse("empty", "arg_max(f32[0,2])", "the axis is empty");

  t.Add("rows", "cumsum(<f32|f64|f16|u8|i64>[2,3]{1:6}, [-1])", "$1[2,3]{1,3,6,4,9,15}");
  t.Add("columns", "cumsum(i32[3,2]{1:6}, [0], exclusive=true)", "i32[3,2]{0,0,1,2,4,6}");
  t.Add("reverse", "cumsum(neg(f32[3]{1,2,3}), [0], reverse=true)", "f32[3]{-6,-5,-3}");
  t.Refuse("axis", "cumsum(f32[3], [1])", "there is no axis 1");
}

}  // namespace

void AddStatisticsCases(Table& t) {
  AddNorms(t);
  AddSoftmaxes(t);
  AddReductions(t);
}

}  // namespace weir::cases
