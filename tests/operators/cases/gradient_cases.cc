// Calls whose gradients are checked, by every f64 operand. An op with several outputs has one `[`
// for each in place of results.

#include "tests/operators/cases/table.h"

namespace weir::cases {
namespace {

void AddElementwise(Table& t) {
  t.Add("any",
        "<abs|neg|exp|sin|cos|erf|tanh|relu|leaky_relu|elu|sigmoid|hard_sigmoid|hard_swish|silu|"
        "softplus|gelu|gelu_tanh|identity>(f64[2,12]{-4~4})");
  t.Add("inside", "<expm1|log1p|asin|acos|atan|asinh|atanh>(f64[7]{-0.8~0.8})");
  t.Add("above_one", "acosh(f64[7]{1.5~3})");
  t.Add("positive", "<reciprocal|sqrt|log>(f64[7]{0.5~3})");
  t.Add("slope", "<leaky_relu|elu>(f64[9], alpha=<0.3|-0.5>)");
  t.Add("bounds", "clip(f64[12], <min=-0.4,max=0.5|min=0.0>)");
  t.Add("flat", "add(<sign|floor|ceil|round>(f64[1]{0.3}), f64[4])");
  t.Add("broadcast", "<add|sub|mul|max|min>(f64[<2,3|3|2,1|>], f64[<2,3|4,1,1>])");
  t.Add("broadcast", "<div|mod|fmod>(f64[2,3]{-5~5}, f64[<2,3|3|>]{0.7~2})");
  t.Add("again", "gelu_grad(f64[12], f64[2,12]{-4~4})");
  t.Add("ties", "<max|min>(f64[2]{1,2}, f64[2]{1,3})");
  t.Add("both", "pow(f64[2,3]{0.5~2}, f64[3]{-2~2})");
  t.Add("whole", "pow(f64[4]{-2,-0.5,0,1.5}, i64[<|4>]{<0~0|1~3>})");
  t.Add("terms", "sum(f64[2,3], f64[3], f64[2,1])");
  t.Add("broadcast", "where(bool[2,3], f64[3], f64[2,1])");
  t.Add("same", "cast(f64[3], to=f64)");
}

void AddProducts(Table& t) {
  t.Add("flags",
        "matmul(f64[<|2,|3,1,>3,3], f64[<|2,>3,3], transpose_a=<false|true>, "
        "transpose_b=<false|true>)");
  t.Add("shapes", "matmul(f64[<4|3,4|2,3,4>], f64[<4|4,5|2,4,5>])");
  t.Add("large", "matmul(f64[2,37,70], f64[70,45])");
  t.Add("empty", "matmul(f64[0,4], f64[4,2])");
  t.Add("bias", "linear(f64[<4|2,3,4>], f64[5,4], f64[<5|1|2,1,1>], transpose_b=true)");
  t.Add("epilogue",
        "linear(f64[3,4], f64[4,5], f64[5], f64[<3,5|5|2,3,5>], activation=<relu|gelu>)");
  t.Add("plain", "attention(f64[2,2,5,4], f64[2,<2|1>,6,4], f64[2,$1,6,3], scale=0.5)");
  t.Add("mask", "attention(f64[2,5,4], f64[2,6,4], f64[2,6,3], f64[<6|5,6|3,2,5,6>], scale=0.7)");
  t.Add("one_query", "attention(f64[1,4], f64[6,4], f64[6,3], f64[5,6], scale=0.7)");
  t.Add("masked_row",
        "attention(f64[2,4], f64[2,4], f64[2,3], log(cast(bool[2,2]{0,0,1,1}, to=f64)), scale=0.7, "
        "zero_nan_weights=true)");
  t.Add("large",
        "attention(f64[2,3,40,32], f64[2,3,50,32], f64[2,3,50,24], f64[2,1,1,50], scale=0.2)");
  t.Add("interleaved",
        "attention(f64[2,70,3,17], f64[2,20,<3|1>,17], f64[2,20,$1,33], <_|f64[70,20]>, scale=0.3,"
        " interleaved_heads=true)");
  t.Add("fixed_mask",
        "attention(f64[2,2,<1|70>,17], f64[2,2,37,17], f64[2,2,37,33],"
        " cast(i32[<2,1,1,37|70,37|3,1,1,1,1>]{-2~2}, to=f64), scale=0.3)");
}

void AddWindows(Table& t) {
  t.Add("window",
        "conv(f64[2,3,6,7], f64[4,3,3,2], f64[4], <strides=[2,3]|dilations=[2,2],pads=[1,0,2,3]|"
        "auto_pad=same_upper|strides=[2,2],auto_pad=same_lower>)");
  t.Add("groups", "conv(f64[2,4,5,5], f64[<6,2,3,3],group=2|4,1,3,3],group=4|8,1,2,2],group=4>)");
  t.Add("ranks", "conv(f64[2,2,<7|3,4,4>], f64[3,2,$1], f64[3], auto_pad=same_upper)");
  t.Add("epilogue",
        "conv(f64[2,3,5,6], f64[4,3,3,3], f64[4], <_|f64[2,4,3,4]|f64[4,1,1]|f64[3,2,4,3,4]>, "
        "activation=<relu|silu>)");
  t.Add("wide", "conv(f64[2,32,12,12], f64[32,32,3,3], pads=[1,1,1,1])");
  t.Add("window",
        "<max_pool|average_pool>(f64[2,<2|8>,5,6], kernel_shape=[3,2], "
        "<strides=[2,2],pads=[1,1,1,0],ceil_mode=true|dilations=[2,1],auto_pad=same_upper>)");
  t.Add("ranks",
        "<max_pool|average_pool>(f64[1,2,<2|2,2,2>], kernel_shape=[$2], auto_pad=same_lower)");
  t.Add("counted",
        "average_pool(f64[2,2,5], kernel_shape=[3], pads=[1,1], count_include_pad=true)");
  t.Add("ranks", "global_average_pool(f64[2,3<|,4|,2,3>])");
  t.Add("after_conv", "global_average_pool(conv(f64[2,2,4,4], f64[9,2,3,3], f64[9]))");
  t.Add("ranks",
        "batch_norm(f64[2,3<|,4|,2,3>], f64[3], f64[3], f64[3], f64[3]{0.5~2}, epsilon=0.1)");
  t.Add("ranks", "batch_norm_training(f64[5,3<|,4|,2,3>], f64[3], f64[3], epsilon=0.1)");
  t.Add("after_conv", "batch_norm_training(conv(f64[2,2,4,4], f64[9,2,3,3]), f64[9], f64[9])");
}

void AddResampling(Table& t) {
  t.Add("window",
        "conv_transpose(f64[2,4,3,4], f64[4,3,3,2], f64[3], strides=[2,3], <pads=[1,0,2,3]|"
        "dilations=[3,2],output_padding=[2,1]|auto_pad=same_upper|auto_pad=same_lower|"
        "output_shape=[4,15]>)");
  t.Add("groups", "conv_transpose(f64[2,4,5], f64[4,<1|3>,3], group=<2|4>)");
  t.Add("modes", "resize(f64[2,2,3,5], _, _, [2,2,7,3], mode=<nearest|linear|cubic>)");
  t.Add("antialias", "resize(f64[2,9], _, _, [4], axes=[1], mode=cubic, antialias=true)");
  t.Add("after_conv", "resize(conv(f64[2,2,4,4], f64[9,2,3,3]), _, _, [2,9,4,5], mode=linear)");
}

void AddStatistics(Table& t) {
  t.Add("axis", "<softmax|log_softmax>(f64[2,3,4]{-3~3}, axis=<-1|1|0>)");
  t.Add("weights", "layer_norm(f64[2,3,4], f64[<4|2,1,1|2,1,1,4>], f64[4])");
  t.Add("axes", "<layer_norm|rms_norm>(f64[2,3,4], <_|f64[3,4]>, axis=<1|-2>, epsilon=0.01)");
  t.Add("large", "<layer_norm|rms_norm>(f64[3,50,70], f64[70])");
  t.Add("threads", "layer_norm(f64[130,200], <_|f64[200]>, f64[200])");
  t.Add("met", "require(f64[3], bool[]{1}, message=unmet)");
  t.Add("keyed", "dropout(f64[3,9], <_|i64[]{3}>, ratio=0.3, seed=2)");
  t.Add("axes",
        "<reduce_sum|reduce_mean|reduce_prod|reduce_max|reduce_min>(f64[2,3,2], <_|[1]|[-1,0]>, "
        "keepdims=<true|false>)");
  t.Add("noop", "<reduce_mean|reduce_prod|reduce_max>(f64[2,3], noop_with_empty_axes=true)");
  t.Add("zeros", "reduce_prod(f64[3,3]{2,0,3,0,0,4,1,2,3}, [1])");
  t.Add("ties", "reduce_max(f64[3]{2,2,1})");
  t.Add("flags", "cumsum(f64[2,4], i64[]{-1}, exclusive=<false|true>, reverse=<false|true>)");
  t.Add("shapes", "sum_to(f64[2,3,4], [<3,1|2,3,4|>])");

  t.Add("labels", "cross_entropy(f64[4,3]{-3~3}, <i64|i32>[4]{0,2,1,2})");
  t.Add("pixels", "cross_entropy(f64[2,3,2,2], i64[2,2,2]{0~2})");
  t.Add("both", "<binary_cross_entropy|mean_squared_error>(f64[3,2]{-4~4}, f64[3,2]{0~1})");
}

void AddMovement(Table& t) {
  t.Add("open", "reshape(f64[<2,3|0,3>], [-1])");
  t.Add("axis", "flatten(f64[2,3,2], axis=2)");
  t.Add("axes", "<squeeze|unsqueeze>(f64[2,1,3], [1])");
  t.Add("perm", "transpose(f64[2,3,4]<|, perm=[1,2,0]>)");
  t.Add("parts", "concat(f64[2,1], f64[2,0], f64[2,3], axis=<1|-1>)");
  t.Add("parts", "split(f64[2,5], <_|[1,4]>, axis=-1)", "[], []");
  t.Add("unit", "slice(f64[4,5], [<1,0|-3,-9|9,2>], [3,-1], <_|[-1,0]>)");
  t.Add("steps", "slice(f64[4,5], [-1,0], [-9,9], [0,1], [-2,3])");
  t.Add("broadcast", "expand(f64[3,1], [2,1,4])");
  t.Add("repeats", "tile(f64[2,3], [2,3])");
  t.Add("modes", "pad(f64[3,4], [1,-1,2,2], f64[], mode=<constant|reflect|edge|wrap>)");
  t.Add("axes", "pad(f64[3,4], [2,1], _, [-1])");
  t.Add("sides", "trilu(f64[2,3,4], i64[]{1}, upper=<true|false>)");
  t.Add("repeated", "gather(f64[4,4], <i64[2,2]{0,3,-1,0}|i32[]{2}>, axis=<0|1>)");
  t.Add("repeated", "gather_elements(f64[2,3], i64[2,2]{0,0,2,-2}, axis=1)");
  t.Add("repeated", "gather_nd(f64[3,2,2], i64[3,1]{1,1,0}, batch_dims=<0|1>)");
  t.Add("repeated",
        "scatter_nd(f64[4,2], i64[3,1]{1,3,1}, f64[3,2], reduction=<none|add|mul|max|min>)");
  t.Add("zeros", "scatter_nd(f64[2], i64[4,1]{0,0,1,1}, f64[4]{0,2,0,0}, reduction=mul)");
  t.Add("steps", "range(f64[]{0.5}, f64[]{3}, f64[]{0.7})");
}

}  // namespace

const std::vector<OpCase>& GradientCases() {
  static const Table table = [] {
    Table t;
    for (const auto add :
         {AddElementwise, AddProducts, AddWindows, AddResampling, AddStatistics, AddMovement})
      add(t);
    return t;
  }();
  return table.cases();
}

}  // namespace weir::cases
