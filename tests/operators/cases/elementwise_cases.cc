// Elementwise functions, casts and sums.

#include "tests/operators/cases/table.h"

namespace weir::cases {
namespace {

void AddExactFunctions(Table& t) {
  t.Add("floats", "<abs|neg|sign|floor|ceil|round|relu>(<f32|f64|f16|bf16>[3,13]{-5~5})");
  t.Add("integers", "<abs|neg|sign|relu>(<i8|i16|i32|i64>[37])");
  t.Add("unsigned", "<abs|sign|relu>(<u8|u16|u32|u64>[37])");
  t.Add("sizes", "relu(f32[<|0|2,0,3|1|3|4|15|16|17|511|512|513|2,3,1,2,3,2|70001>])");
  t.Add("halves_to_even", "round(f32[7]{-2.5,-1.5,-0.5,0.5,1.5,2.5,8388609})",
        "f32[7]{-2,-2,0,0,2,2,8388609}");
  t.Add("lowest_wraps", "<abs|neg>(i64[2]{-9223372036854775808,-9223372036854775807})",
        "i64[2]{-9223372036854775808,9223372036854775807}");
  t.Add("bounds", "clip(<f32|f64|f16>[37]{-8~8}<|,min=0.0|,max=1.5|,min=-1.0,max=6.0>)");
  t.Add("max_wins", "clip(f32[4]{-3,0,1,5}, min=2.0, max=1.0)", "f32[4]{1,1,1,1}");
  t.Add("floats", "is_nan(<f32|f64|f16|bf16>[4]{nan,inf,0,-nan})", "bool[4]{1,0,0,1}");
  t.Refuse("integers", "<exp|floor|clip|is_nan>(i32[2])", "it needs floats, not i32");
  t.Refuse("bool", "neg(bool[2])", "it needs numbers, not bool");
}

// Vector code and scalar code differ, and arrays of fewer than four elements take the second.
void AddApproximations(Table& t) {
  t.Allow({.relative = 1});
  t.Add("positive", "<sqrt|reciprocal>(<f32|f64|f16|bf16>[37]{0.01~99})");
  t.Add("slope", "leaky_relu(<f32|f64|f16>[37]<|,alpha=0.3|,alpha=-2.0>)");

  t.Allow({.relative = 4});
  t.Add("sweep", "exp(f32[20001]{-86:88})");
  t.Add("sweep", "sigmoid(f32[20001]{-80:80})");
  t.Add("sweep", "<tanh|erf>(f32[20001]{-10:10})");
  t.Add("near_zero", "<tanh|erf>(f32[5001]{<-0.6:0.6|-1e-3:1e-3|-1e-20:1e-20>})");
  t.Add("sweep", "silu(f32[20001]{-80:80})");
  t.Add("sweep", "log(f32[5001]{<1e-6:1|2:1e30>})");
  t.Add("floats", "<expm1|log1p|asin|acos|atan|asinh|atanh>(<f32|f64|f16>[37]{-0.9~0.9})");
  t.Add("near_zero", "<expm1|log1p>(f32[37]{-1e-9~1e-9})");
  t.Add("floats", "acosh(<f32|f64|f16>[37]{1~99})");
  t.Add("largest", "exp(f32[4]{88.1:88.72})");

  // The tails of these are small differences of numbers near 1.
  t.Allow({.relative = 4, .absolute = 4});
  t.Add("sweep", "<gelu|gelu_tanh|softplus|elu|hard_swish|hard_sigmoid>(f32[20001]{-12:12})");
  t.Add("sweep", "gelu_grad(<f32|f64>[2001], $1[2001]{<-12:12|-300:300>})");
  t.Add("wide", "<gelu|gelu_tanh|softplus|elu|hard_swish|sin|cos>(f32[2001]{-300:300})");
  t.Add("floats",
        "<exp|erf|tanh|sigmoid|silu|gelu|gelu_tanh|softplus|elu|hard_swish|hard_sigmoid|sin|cos>"
        "(<f32[]|f32[3]|f64[37]|f16[37]|bf16[37]>{-4~4})");
  t.Add("floats", "log(<f64|f16|bf16>[37]{0.01~99})");
  t.Add("scaled", "elu(f32[37]{-4~4}, alpha=0.5)");
  t.Add("scaled", "hard_sigmoid(f32[37]{-4~4}, alpha=0.25, beta=0.625)");
}

void AddSpecialValues(Table& t) {
  t.Allow({.relative = 1, .absolute = 1e-30});
  t.AddIeee("nan", "<exp|relu|clip|hard_sigmoid>(<f32|f64>[4]{nan,nan,nan,nan})",
            "$2[4]{nan,nan,nan,nan}");
  t.Add("nan",
        "<abs|neg|sign|floor|round|sqrt|log|erf|tanh|leaky_relu|elu|sigmoid|"
        "hard_swish|silu|softplus|gelu|gelu_tanh>(<f32|f64>[4]{nan,nan,nan,nan})",
        "$2[4]{nan,nan,nan,nan}");
  t.Add("infinite", "<tanh|erf>(f32[4]{-inf,-1e30,1e30,inf})", "f32[4]{-1,-1,1,1}");
  t.Add("infinite", "sigmoid(f32[4]{-inf,-1e30,1e30,inf})", "f32[4]{0,0,1,1}");
  t.Add("infinite", "exp(f32[4]{-inf,-200,89,inf})", "f32[4]{0,0,inf,inf}");
  t.Add("infinite", "<relu|softplus>(f32[4]{-inf,-1e30,1e30,inf})", "f32[4]{0,0,1e30,inf}");
  t.Add("huge", "<gelu|gelu_tanh|silu|hard_swish>(f32[4]{-1e30,0,1e30,inf})",
        "f32[4]{0,0,1e30,inf}");
  t.Add("domain", "log(f32[4]{-1,0,1,inf})", "f32[4]{nan,-inf,0,inf}");
  t.Add("domain", "sqrt(f32[4]{-1,0,4,inf})", "f32[4]{nan,0,2,inf}");
  t.Add("signed_zeros", "reciprocal(f32[4]{0,-0,inf,-4})", "f32[4]{inf,-inf,0,-0.25}");
  t.Add("by_zero", "div(f32[4]{1,-1,0,inf}, f32[4]{0,0,0,inf})", "f32[4]{inf,-inf,nan,nan}");
  t.Add("infinite", "add(f32[4]{inf,inf,nan,3e38}, f32[4]{1,-inf,1,3e38})",
        "f32[4]{inf,nan,nan,inf}");
  t.AddIeee("nan", "<max|min>(f32[4]{nan,1,nan,inf}, f32[4]{1,nan,nan,inf})",
            "f32[4]{nan,nan,nan,inf}");
}

void AddBinaryFunctions(Table& t) {
  t.Allow(kExact);
  t.Add("dtypes", "<add|mul|max|min>(<f32|f64|i8|i16|i32|i64|u8|u16|u32|u64>[3,7], $2[3,7])");
  t.Add("dtypes", "sub(<f32|f64|i8|i32|i64>[3,7], $1[3,7])");
  t.Add("broadcast", "<sub|mul|max>(f32[2,3,4,5], f32[<|1|5|4,1|3,1,1|2,1,1,1|2,1,4,1|1,3,4,5>])");
  t.Add("broadcast_first", "sub(f32[<|5|3,1,1|2,1,4,1>], f32[2,3,4,5])");
  t.Add("broadcast_both", "sub(f32[3,1,5], f32[2,1,4,1])");
  t.Add("scalars", "sub(f32[]{5}, f32[]{3})", "f32[]{2}");
  t.Add("empty", "add(f32[2,0,3], f32[<1,3|0,1|>])", "f32[2,0,3]");
  t.Add("threads", "sub(f32[3,150,157], f32[<3,150,157|157|150,1|>])");
  t.Add("wraps", "add(i8[2]{127,-128}, i8[2]{1,-1})", "i8[2]{-128,127}");
  t.Add("wraps", "sub(u8[2]{0,5}, u8[2]{1,255})", "u8[2]{255,6}");
  t.Add("wraps", "mul(u16[1]{65535}, u16[1]{65535})", "u16[1]{1}");
  t.Add("beyond_double", "add(i64[2]{9007199254740992,9223372036854775807}, i64[]{1})",
        "i64[2]{9007199254740993,-9223372036854775808}");
  t.Add("beyond_float", "add(i32[4]{16777216:16777219}, i32[]{1})", "i32[4]{16777217:16777220}");
  t.Add("beyond_double", "max(u64[2]{18446744073709551615,1}, u64[]{18446744073709551614})",
        "u64[2]{18446744073709551615,18446744073709551614}");
  t.Refuse("shapes", "add(f32[2,3], f32[4])", "the sizes 3 and 4 do not broadcast");
  t.Refuse("dtypes", "mul(f32[2], f64[2])", "the dtypes f32 and f64 differ");

  t.Add("truncates", "div(<i8|i32|i64>[4]{7,-7,7,-7}, $1[4]{2,2,-2,-2})", "$1[4]{3,-3,-3,3}");
  t.Add("divisors_sign", "mod(<i8|i64|f32>[5]{7,-7,7,-7,-6}, $1[5]{3,3,-3,-3,3})",
        "$1[5]{1,2,-2,-1,0}");
  t.Add("dividends_sign", "fmod(<i8|i64|f32|f16>[4]{7,-7,7,-7}, $1[4]{3,3,-3,-3})",
        "$1[4]{1,-1,1,-1}");
  t.Add("fractions", "fmod(f64[2]{5.5,-5.5}, f64[]{2})", "f64[2]{1.5,-1.5}");
  t.Add("lowest_by_minus_one", "div(i32[1]{-2147483648}, i32[]{-1})", "i32[1]{-2147483648}");
  t.Add("lowest_by_minus_one", "<mod|fmod>(i64[1]{-9223372036854775808}, i64[]{-1})", "i64[1]{0}");
  t.Add("largest", "div(u64[1]{18446744073709551615}, u64[2]{3,18446744073709551615})",
        "u64[2]{6148914691236517205,1}");
  t.Refuse("by_zero", "<div|mod|fmod>(<i32|u8>[2]{1,2}, $2[2]{1,0})", "divided by zero");
  t.Refuse("by_zero_on_a_thread", "div(i32[100000], i32[100000]{-99999:0})", "divided by zero");

  t.Add("beyond_double", "pow(i64[3]{3,-2,0}, i64[3]{39,63,0})",
        "i64[3]{4052555153018976267,-9223372036854775808,1}");
  t.Add("negative_exponent", "pow(i32[4]{1,-1,-1,2}, i32[4]{-3,-3,-2,-1})", "i32[4]{1,-1,1,0}");
  t.Add("integer_exponent", "pow(<f32|f16|i32>[3]{2,-2,3}, i64[3]{3,3,2})", "$1[3]{8,-8,9}");
  t.Add("float_exponent", "pow(i32[2]{9,2}, f32[2]{0.5,3})", "i32[2]{3,8}");
  t.Add("wider_exponent", "pow(u8[3]{0,2,3}, i64[3]{256,256,-1})", "u8[3]{0,0,0}");
  t.Add("domain", "pow(f32[4]{-8,0,nan,0}, f32[4]{0.5,0,0,-1})", "f32[4]{nan,1,1,inf}");

  t.Allow({.relative = 1});
  t.Add("halves", "<add|sub|mul>(<f16|bf16>[3,7], $2[7])");
  t.Add("floats", "<div|pow>(<f32|f64|f16|bf16>[3,7]{0.5~4}, $2[<|7|3,7>]{0.5~2})");
  t.Add("constant", "pow(f32[37]{0.1~4}, f32[]{<1|2|3|0.5|-1>})");
}

void AddLogic(Table& t) {
  t.Allow(kExact);
  t.Add("dtypes",
        "<equal|less|less_or_equal|greater|greater_or_equal>"
        "(<f32|f64|f16|i8|i64|u32>[5,1]{0:4}, $2[3]{1:3})");
  t.Add("bools", "equal(bool[2,1]{0,1}, bool[2]{0,1})", "bool[2,2]{1,0,0,1}");
  t.Add("nan", "<equal|less|less_or_equal|greater|greater_or_equal>(f32[2]{nan,1}, f32[]{nan})",
        "bool[2]{0,0}");
  t.Add("beyond_double", "less(i64[2]{9007199254740992,9007199254740993}, i64[]{9007199254740993})",
        "bool[2]{1,0}");
  t.Add("table", "not(bool[2]{0,1})", "bool[2]{1,0}");
  t.Add("table", "and(bool[2,1]{0,1}, bool[2]{0,1})", "bool[2,2]{0,0,0,1}");
  t.Add("table", "or(bool[2,1]{0,1}, bool[2]{0,1})", "bool[2,2]{0,1,1,1}");
  t.Add("table", "xor(bool[2,1]{0,1}, bool[2]{0,1})", "bool[2,2]{0,1,1,0}");
  t.Add("broadcast", "where(bool[4,1,5], <f32|f64|bf16|i8|i64|bool>[3,1], $1[<|4,3,5>])");
  t.Add("threads", "where(bool[70001], f32[70001], f32[])");
  t.Add("mask", "where(<less|greater>(round(f32[701]), f32[]{0}), neg(f32[701]), f32[701])");
  t.Add("drops_nan", "where(bool[2]{1,0}, f32[2]{1,nan}, f32[2]{nan,-inf})", "f32[2]{1,-inf}");
  t.Refuse("numbers", "and(i32[2], i32[2])", "it needs bool, not i32");
  t.Refuse("numbers", "where(f32[2], f32[2], f32[2])", "it needs bool, not f32");
}

void AddCasts(Table& t) {
  t.Add("all",
        "cast(<f32|f64|f16|bf16|i8|i16|i32|i64|u8|u16|u32|u64>[4]{0,1,7,127},"
        " to=<f32|f64|f16|bf16|i8|i16|i32|i64|u8|u16|u32|u64>)",
        "$2[4]{0,1,7,127}");
  t.Add("from_bool", "cast(bool[2]{0,1}, to=<f32|f16|i64|bool>)", "$1[2]{0,1}");
  t.Add("to_bool", "cast(<f32|f16>[5]{0,-0,0.25,-3,nan}, to=bool)", "bool[5]{0,0,1,1,1}");
  t.Add("to_bool_i32", "cast(i32[3]{0,256,-1}, to=bool)", "bool[3]{0,1,1}");
  t.Add("truncates", "cast(f32[4]{-1.9,-0.9,0.9,1.9}, to=i32)", "i32[4]{-1,0,0,1}");
  t.Add("saturates", "cast(f32[5]{-inf,-3e9,nan,2147483648,inf}, to=i32)",
        "i32[5]{-2147483648,-2147483648,0,2147483647,2147483647}");
  t.Add("saturates_unsigned", "cast(f64[3]{-1,255.9,256}, to=u8)", "u8[3]{0,255,255}");
  t.Add("wraps", "cast(i32[3]{200,-129,256}, to=i8)", "i8[3]{-56,127,0}");
  t.Add("beyond_double", "cast(i64[2]{9007199254740993,-1}, to=u64)",
        "u64[2]{9007199254740993,18446744073709551615}");
  t.Add("f16_ties", "cast(f32[7]{2049,2051,65519,65520,0x1p-25,0x1.8p-24,nan}, to=f16)",
        "f16[7]{2048,2052,65504,inf,0,0x1p-23,nan}");
  t.Add("bf16_ties", "cast(f32[5]{257,259,3.4e38,-inf,nan}, to=bf16)",
        "bf16[5]{256,260,inf,-inf,nan}");
  t.Add("f16_extremes", "cast(f16[3]{0x1p-24,65504,-inf}, to=f32)", "f32[3]{0x1p-24,65504,-inf}");
  t.Add("rounds", "cast(f32[70001]{-300~300}, to=<f16|bf16>)");
  t.Refuse("unknown", "cast(f32[2], to=float)", "\"float\" is not a dtype");
}

void AddSumsAndChains(Table& t) {
  t.Allow({.of_largest = 2});
  t.Add("one", "sum(f32[2,3])");
  t.Add("three", "sum(<f32|f64|f16|i64>[2,3,4,5], $1[2,3,4,5], $1[2,3,4,5])");
  t.Add("broadcast", "sum(f32[3], f32[2,1], f32[], f32[4,1,1])");
  t.Add("threads", "sum(f32[70001], f32[70001], f32[70001])");
  t.Add("seventeen",
        "sum(f32[5], f32[5], f32[5], f32[5], f32[5], f32[5], f32[5], f32[5], f32[5], f32[5],"
        " f32[5], f32[5], f32[5], f32[5], f32[5], f32[5], f32[1])");
  t.Allow({.of_largest = 4});
  t.Add("chain", "tanh(sub(mul(f32[<1|5|513|7001>,11], f32[11]), sigmoid(f32[$1,1])))");
  t.Add("chain", "where(less(f32[40,33], f32[33]), cast(i32[40,1], to=f32), exp(f32[40,33]))");
}

}  // namespace

void AddElementwiseCases(Table& t) {
  AddExactFunctions(t);
  AddApproximations(t);
  AddSpecialValues(t);
  AddBinaryFunctions(t);
  AddLogic(t);
  AddCasts(t);
  AddSumsAndChains(t);
}

}  // namespace weir::cases
