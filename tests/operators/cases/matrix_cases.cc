// Matrix products. Their kernels work in tiles of 6 rows and panels of 8 to 32 columns.

#include "tests/operators/cases/table.h"

namespace weir::cases {
namespace {

void AddMatmuls(Table& t) {
  t.Add("by_hand", "matmul(<f32|f64|f16|bf16|i32|i64|u32|u64>[2,3]{1:6}, $1[3,2]{7:12})",
        "$1[2,2]{58,64,139,154}");
  t.Add("beyond_double", "matmul(i64[2]{3037000499,1}, i64[2]{3037000499,-2})",
        "i64[]{9223372030926248999}");
  t.Add("wraps", "matmul(i32[2]{65536,1}, i32[2]{32768,5})", "i32[]{-2147483643}");
  t.Add("special", "matmul(f32[3,2]{1,2,nan,0,inf,1}, f32[2,2]{1,0,1,1})",
        "f32[3,2]{3,2,nan,nan,inf,nan}");
  t.Add("no_depth", "matmul(<f32|f64>[2,0], $1[0,3])", "$1[2,3]{0,0,0,0,0,0}");
  t.Add("no_rows", "matmul(f32[0,4], f32[4,3])", "f32[0,3]");
  t.Add("no_batch", "matmul(f32[0,2,4], f32[1,4,3])", "f32[0,2,3]");

  t.Allow(kProducts);
  t.Add("tiles", "matmul(f32[<1|2|3|4|5|6|7|13>,9], f32[9,<1|7|8|15|16|17|33>])");
  t.Add("depth", "matmul(f32[7,<1|255|256|257|511|512|513|1025>], f32[$1,19])");
  t.Add("rows", "matmul(f32[<95|97|255|257|513>,33], f32[33,35])");
  t.Add("columns", "matmul(f32[<1|13>,300], f32[300,<127|129|257|513>])");
  t.Add("transposed_a", "matmul(<f32|f64|i32>[<|2,>19,<7|101>], $1[19,35], transpose_a=true)");
  t.Add("transposed_b", "matmul(<f32|f64|i32>[7,19], $1[<|2,><5|131>,19], transpose_b=true)");
  t.Add("transposed_both",
        "matmul(<f32|f64>[2,70,101], $1[2,131,70], transpose_a=true, transpose_b=true)");
  t.Add("transposed_in_slices",
        "matmul(f32[<17|1030>,<16|45>], f32[<70|150>,$1], transpose_a=true, transpose_b=true)");
  t.Add("transposed_tall", "matmul(f32[18,1543], f32[18,<5|97>], transpose_a=true)");
  t.Add("transposed_no_depth", "matmul(f32[0,2], f32[0,1], transpose_a=true)", "f32[2,1]{0,0}");
  t.Add("vector_left", "matmul(<f32|f64>[9], $1[<9|9,5|2,9,5>])");
  t.Add("vector_right", "matmul(<f32|f64>[<5,9|2,5,9>], $1[9])");
  t.Add("batches", "matmul(<f32|f64>[<|1,|3,|2,1,|2,3,>5,9], $1[<|1,|3,|2,1,>9,7])");
  t.Add("batches_on_threads", "matmul(f32[5,40,64], f32[<1|5>,64,50])");
  t.Add("halves", "matmul(<f16|bf16>[7,300], $1[300,17])");
  t.Refuse("inner", "matmul(f32[2,3], f32[4,5])", "the inner dimensions differ, 3 vs 4");
  t.Refuse("batches", "matmul(f32[2,1,3], f32[5,3,1])", "the sizes 2 and 5 do not broadcast");
  t.Refuse("scalar", "matmul(f32[], f32[1])", "a has rank 0");
  t.Refuse("bytes", "matmul(i8[2,2], i8[2,2])", "no kernel accepts it for i8");
}

void AddLinears(Table& t) {
  t.Add(
      "by_hand",
      "linear(f32[1,2]{1,2}, f32[2,2]{1,-1,2,-2}, f32[2]{10,1}, f32[1,2]{100,2}, activation=relu)",
      "f32[1,2]{115,0}");
  t.Add("operands", "linear(f32[7,19], f32[19,35], <_|f32[35]>, <_|f32[7,35]>)");
  t.Add("ranks", "linear(f32[<19|1,19|2,3,19|2,1,3,19>], f32[19,5], f32[5])");
  t.Add("transposed", "linear(f32[2,7,19], f32[35,19], f32[35], transpose_b=true)");
  t.Add("bias_shapes", "linear(f32[5,9], f32[9,5], f32[<|1|1,5|5,1|5,5|2,1,5|1,1,5>])");
  t.Add("residual_shapes",
        "linear(f32[4,9], f32[9,5], f32[5], f32[<5|4,1|2,4,5>], activation=relu)");
  t.Add("activation",
        "linear(f32[7,19], f32[19,35], f32[35], f32[7,35],"
        " activation=<relu|tanh|sigmoid|silu|gelu|gelu_tanh|hard_swish|softplus>)");
  t.Add("activation",
        "linear(<f32|f64>[7,19], $1[19,35], $1[35], activation=<leaky_relu|elu|clip|hard_sigmoid>,"
        " activation_alpha=0.25, activation_beta=0.75)");
  // The epilogue must be applied once, however many blocks the depth is cut into.
  t.Add("deep", "linear(f32[<1|50>,1100], f32[1100,150], f32[150], f32[$1,150], activation=relu)");
  t.Add("no_depth", "linear(f32[2,0], f32[0,2], f32[2]{1,-1}, activation=relu)",
        "f32[2,2]{1,0,1,0}");
  t.Add("dtypes", "linear(<f64|f16|bf16|i32>[7,19], $1[19,5], $1[5], $1[7,5])");
  t.Add("residual_in_place", "linear(f32[7,600], f32[600,35], f32[35], exp(f32[7,35]))");
  t.Add("fused", "gelu(add(add(matmul(f32[2,7,19], f32[19,35]), f32[35]), f32[2,7,35]))");
  t.AddIeee("nan", "linear(f32[2,1]{nan,1}, f32[1,2]{1,-1}, activation=relu)",
            "f32[2,2]{nan,nan,1,0}");
  t.Refuse("activation", "linear(f32[2,2], f32[2,2], activation=exp)", "is not an activation");
  t.Refuse("weights", "linear(f32[2,2], f32[2,2,2])", "weights has rank 3");
}

void AddAttentions(Table& t) {
  t.Add("by_hand", "attention(f32[1,1]{0}, f32[2,1]{1,2}, f32[2,2]{1,2,3,6}, scale=1.0)",
        "f32[1,2]{2,4}");
  t.Add("sizes", "attention(f32[2,<1|7|49>,8], f32[2,<1|15|33>,8], f32[2,$2,5], scale=0.35)");
  t.Add("mask",
        "attention(f32[2,3,5,8], f32[2,3,7,8], f32[2,3,7,4],"
        " f32[<|7|5,7|5,1|2,1,1,7|2,1,5,7|2,3,5,7|4,1,1,1,7>]{-4~4}, scale=0.5)");
  t.Add("shared_heads", "attention(f32[2,3,5,8], f32[2,1,7,8], f32[<2,1,|>7,4], scale=0.5)");
  t.Add("threads",
        "attention(f32[4,101,16], f32[4,300,16], f32[4,300,17], f32[101,300], scale=0.25)");
  t.Add("dtypes", "attention(<f64|f16|bf16>[2,5,8], $1[2,7,8], $1[2,7,4], $1[5,7], scale=0.5)");
  t.Add("interleaved",
        "attention(<f32|f64>[2,50,3,8], $1[<2,37,3|1,37,1>,8], $1[2,37,<3|1>,20],"
        " <_|$1[2,1,1,37]|$1[3,50,37]>, scale=0.5, interleaved_heads=true)");
  t.Refuse("interleaved_rank",
           "attention(f32[2,4], f32[2,4], f32[2,4], scale=1.0, interleaved_heads=true)",
           "q has rank 2");
  t.Add("causal", "attention(f32[2,4], f32[2,4], f32[2,3], f32[2,2]{0,-inf,0,0}, scale=1.0)");
  t.Add("masked_row",
        "attention(f32[2,1]{0,0}, f32[2,1], f32[2,1]{2,4}, f32[2,2]{-inf,-inf,0,0},"
        " scale=1.0)",
        "f32[2,1]{nan,3}");
  t.Add("masked_row_zeroed",
        "attention(<f32|f64>[2,1]{0,0}, $1[2,1], $1[2,1]{2,4}, $1[2,2]{-inf,-inf,0,0}, scale=1.0,"
        " zero_nan_weights=true)",
        "$1[2,1]{0,3}");
  t.Add("no_keys", "attention(f32[2,4], f32[0,4], f32[0,1], scale=1.0)", "f32[2,1]{0,0}");
  t.Refuse("values", "attention(f32[2,4], f32[3,4], f32[5,4], scale=1.0)", "differ, 3 vs 5");
  t.Refuse("no_scale", "attention(f32[2,4], f32[3,4], f32[3,4])", "scale");
}

}  // namespace

void AddMatrixCases(Table& t) {
  AddMatmuls(t);
  AddLinears(t);
  AddAttentions(t);
}

}  // namespace weir::cases
