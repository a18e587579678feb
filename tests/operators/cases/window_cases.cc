// Convolution and pooling, and the ops that meet the layouts which they leave.

#include "tests/operators/cases/table.h"

namespace weir::cases {
namespace {

void AddConvGeometries(Table& t) {
  t.Allow(kProducts);
  t.Add("by_hand", "conv(<f32|f64|f16|bf16>[1,1,3,3]{1:9}, $1[1,1,2,2]{1:4}, $1[1]{100})",
        "$1[1,1,2,2]{137,147,167,177}");
  t.Add("by_hand_pads", "conv(f32[1,1,3]{1,2,3}, f32[1,1,2]{1,10}, pads=[2,1])",
        "f32[1,1,5]{0,10,21,32,3}");
  t.Add("by_hand_same_upper", "conv(f32[1,1,3]{1,2,3}, f32[1,1,2]{1,10}, auto_pad=same_upper)",
        "f32[1,1,3]{21,32,3}");
  t.Add("by_hand_same_lower", "conv(f32[1,1,3]{1,2,3}, f32[1,1,2]{1,10}, auto_pad=same_lower)",
        "f32[1,1,3]{10,21,32}");
  t.Add("by_hand_groups", "conv(f32[1,4,1]{1:4}, f32[2,2,1]{1,10,100,1000}, group=2)",
        "f32[1,2,1]{21,4300}");

  t.Add("channels",
        "conv(f32[2,<1|3|8|17|32>,7,9], f32[<1|7|16|33>,$1,3,3], f32[$2], pads=[1,1,1,1])");
  t.Add("pointwise", "conv(f32[2,<5|16|257|513>,<1,1|5,7>], f32[<1|17|48>,$1,1,1], f32[$3])");
  t.Add("pointwise",
        "conv(f32[2,16,7,6], f32[8,16,1,1], <strides=[2,2]|pads=[0,0,1,2]|pads=[1,1,1,1]>)");
  t.Add("window",
        "conv(<f32|f64>[2,6,9,11], $1[8,6,<3,3|2,4|1,5>], $1[8], <strides=[2,3]|dilations=[2,2]|"
        "pads=[0,1,2,3]|pads=[4,4,4,4]|strides=[2,2],dilations=[3,2],pads=[2,0,1,3]>)");
  t.Add("auto_pad",
        "conv(f32[1,3,8,9], f32[4,3,<3,3|2,4|1,1>], auto_pad=<same_upper|same_lower>,"
        " <strides=[1,1]|strides=[2,3]|dilations=[2,3]>)");
  t.Add("whole_image", "conv(f32[3,4,5,6], f32[7,4,5,6])");
  t.Add("one_pixel", "conv(f32[2,16,1,1], f32[16,16,3,3], pads=[1,1,1,1])");
  t.Add("groups", "conv(<f32|f64>[2,12,6,7], $1[<3|18|51>,4,<1,1|3,2>], $1[$2], group=3)");
  t.Add("wide_groups", "conv(f32[1,32,6,7], f32[32,16,3,3], group=2, pads=[1,1,1,1])");
  t.Add("multiplier", "conv(f32[2,4,6,7], f32[8,1,3,3], f32[8], group=4, pads=[1,1,1,1])");
  t.Add("depthwise",
        "conv(f32[2,<2|7|16|35>,9,8], f32[$1,1,3,3], f32[$1], group=$1,"
        " <pads=[1,1,1,1]|strides=[2,2],pads=[0,0,1,1]|dilations=[2,3],pads=[3,3,3,3]>)");
  t.Add("1d",
        "conv(<f32|f64>[2,4,21], $1[4,<4,5],group=1|1,5],group=4>, strides=[2], dilations=[2], "
        "pads=[3,1])");
  t.Add("3d",
        "conv(<f32|f64>[2,4,5,6,7], $1[4,<4,2,3,2],group=1|1,3,3,3],group=4>, strides=[2,1,2],"
        " dilations=[1,2,1], pads=[1,0,2,0,2,1])");
  t.Add("threads",
        "conv(f32[<1,24,33,31|3,24,14,14|1,24,4,5>], f32[70,24,3,3], f32[70], pads=[1,1,1,1])");
  t.Add("threads_f64", "conv(f64[2,4,30,30], f64[8,4,3,3])");
  t.Add("threads_groups", "conv(f32[1,32,20,20], f32[40,8,3,3], group=4)");
  t.Add("threads_depthwise", "conv(f32[2,40,30,31], f32[40,1,5,5], group=40, pads=[2,2,2,2])");
  t.Add("no_images", "conv(f32[0,2,4,4], f32[3,2,3,3])", "f32[0,3,2,2]");
  t.Add("no_channels", "conv(f32[1,0,3], f32[2,0,<1|2>], f32[2]{1,2}, strides=[$1], pads=[0,0])");
  t.Add("only_padding", "conv(f32[1,2,0], f32[2,2,1], f32[2]{1,2}, pads=[1,1])",
        "f32[1,2,2]{1,1,2,2}");
  t.Add("special", "conv(f32[1,1,5]{1,nan,1,1,inf}, f32[1,1,2]{1,1})", "f32[1,1,4]{nan,nan,2,inf}");

  t.Refuse("channels", "conv(f32[1,3,4,4], f32[2,4,1,1])", "channels differ, 3 vs 4");
  t.Refuse("group", "conv(f32[1,4,4], f32[3,2,1], group=<2|0>)", "group is $1");
  t.Refuse("bias", "conv(f32[1,1,4], f32[2,1,1], f32[3])", "filters and biases differ, 2 vs 3");
  t.Refuse("small_input", "conv(f32[1,1,4], f32[1,1,3], dilations=[2])", "the window spans 5");
  t.Refuse("zero", "conv(f32[1,1,4], f32[1,1,3], <strides|dilations>=[0])", "$1 holds 0");
  t.Refuse("pads", "conv(f32[1,1,4,4], f32[1,1,3,3], pads=[1,1])", "pads has 2 values. Give it 4");
  t.Refuse("auto_pad", "conv(f32[1,1,4], f32[1,1,3], auto_pad=same)", "auto_pad is \"same\"");
  t.Refuse("taps", "conv(f32[1,0,8192,8192], f32[1,0,8192,8192])", "the window has 67108864 taps");
  t.Refuse("rank", "conv(f32[4,4], f32[4,4])", "x has rank 2");
  t.Refuse("integers", "conv(i32[1,1,4], i32[1,1,3])", "it needs floats");
}

void AddConvEpilogues(Table& t) {
  t.Add("activation",
        "conv(f32[2,8,5,6], f32[8,<8,3,3], f32[8], f32[2,8,3,4]|1,3,3], f32[8], f32[2,8,3,4], "
        "group=8>,"
        " activation=<relu|hard_swish|silu|gelu|elu>)");
  t.Add("activation",
        "conv(<f32|f64>[2,3,5,6], $1[19,3,3,3], activation=<clip|leaky_relu|hard_sigmoid>,"
        " activation_alpha=0.25, activation_beta=0.75)");
  t.Add("residual", "conv(<f32|f64|f16>[2,3,5,6], $1[4,3,3,3], _, $1[<2,4,3,4|4,1,1|3,2,4,3,4>])");
  t.Add("deep", "conv(f32[1,130,6,6], f32[20,130,3,3], f32[20], f32[1,20,4,4], activation=relu)");
  t.Add("residual_in_place",
        "conv(f32[1,70,5,6], f32[16,70,3,3], f32[16], conv(f32[1,8,3,4], f32[16,8,1,1]))");
  t.Add("fused",
        "relu(add(batch_norm(conv(f32[2,8,5,6], f32[16,8,3,3], f32[16]), f32[16], f32[16], f32[16],"
        " f32[16]{0.5~2}), f32[2,16,3,4]))");
  t.AddIeee("nan", "conv(f32[1,1,2]{nan,-1}, f32[1,1,1]{1}, activation=relu)", "f32[1,1,2]{nan,0}");
}

// Sizes at which `cpu` changes to Winograd's algorithm, with odd edges and partial panels.
void AddWideConvs(Table& t) {
  t.Allow(kProducts);
  t.Add("wide", "conv(f32[<1|2>,<32|37>,<12|13>,11], f32[<32|43>,$2,3,3], pads=[1,1,1,1])");
  t.Add("wide_pads", "conv(f32[2,32,15,14], f32[32,32,3,3], f32[32], pads=<[0,0,0,0]|[2,0,1,4]>)");
  t.Add("wide_epilogue",
        "conv(f32[1,72,22,21], f32[80,72,3,3], f32[80], f32[1,80,22,21], pads=[1,1,1,1], "
        "activation=<relu|silu>)");
}

void AddPools(Table& t) {
  t.Allow({.of_largest = 2});
  t.Add("by_hand", "max_pool(f32[1,1,4,4]{1:16}, kernel_shape=[2,2], strides=[2,2])",
        "f32[1,1,2,2]{6,8,14,16}");
  t.Add("ignores_padding", "max_pool(f32[1,1,2]{-3,-5}, kernel_shape=[2], pads=[1,1])",
        "f32[1,1,3]{-3,-3,-5}");
  t.Add("ignores_padding", "average_pool(f32[1,1,2]{2,4}, kernel_shape=[2], pads=[1,1])",
        "f32[1,1,3]{2,3,4}");
  t.Add("counts_padding",
        "average_pool(f32[1,1,2]{2,4}, kernel_shape=[2], pads=[1,1], count_include_pad=true)",
        "f32[1,1,3]{1,3,2}");
  t.Add("ceil_by_hand", "max_pool(f32[1,1,5]{1:5}, kernel_shape=[2], strides=[2], ceil_mode=true)",
        "f32[1,1,3]{2,4,5}");
  t.Add("ceil_adds_no_window_in_padding",
        "max_pool(f32[1,1,3]{1:3}, kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=true)",
        "f32[1,1,2]{1,3}");
  t.Add("ceil_counts_only_declared_padding",
        "average_pool(f32[1,1,4]{3,6,9,12}, kernel_shape=[3], strides=[2], pads=[1,1],"
        " ceil_mode=true, count_include_pad=true)",
        "f32[1,1,3]{3,9,6}");
  t.Add("window",
        "<max_pool|average_pool>(f32[2,3,9,10], kernel_shape=[3,2], ceil_mode=<false|true>,"
        " <strides=[1,1]|strides=[4,3]|dilations=[2,3]|strides=[2,2],pads=[2,0,1,1]>)");
  t.Add("counted_window",
        "average_pool(f32[2,3,9,10], kernel_shape=[3,3], count_include_pad=true, strides=[2,2],"
        " ceil_mode=<false|true>, <pads=[0,0,0,0]|pads=[2,0,1,1]|dilations=[2,2],pads=[1,1,1,1]>)");
  t.Add("auto_pad",
        "<max_pool|average_pool>(f32[1,2,7,8], kernel_shape=[2,3], strides=[2,2],"
        " auto_pad=<same_upper|same_lower>)");
  t.Add("dtypes", "<max_pool|average_pool>(<f64|f16|bf16>[1,2,5,5], kernel_shape=[2,2])");
  t.Add("3d",
        "<max_pool|average_pool>(f32[2,3,5,6,7], kernel_shape=[2,3,2], strides=[2,1,3],"
        " pads=[1,0,1,0,2,1])");
  t.Add("whole_image", "<max_pool|average_pool>(f32[2,3,4,5], kernel_shape=[4,5])");
  t.Add("threads", "<max_pool|average_pool>(f32[2,9,40,41], kernel_shape=[3,3], pads=[1,1,1,1])");
  t.Add("no_images", "max_pool(f32[0,2,4], kernel_shape=[2])", "f32[0,2,3]");
  t.AddIeee("special", "max_pool(f32[1,1,6]{nan,1,1,nan,-inf,-inf}, kernel_shape=[2], strides=[2])",
            "f32[1,1,3]{nan,nan,-inf}");
  t.Refuse("taps", "max_pool(f32[1,1,1,1], kernel_shape=[8192,8192], auto_pad=same_upper)",
           "the window has 67108864 taps");
  t.Refuse("kernel", "max_pool(f32[1,1,4,4], kernel_shape=[2])", "kernel_shape has 1 values");
  t.Refuse("small_input", "average_pool(f32[1,1,2], kernel_shape=[3])", "the window spans 3");

  t.Add("by_hand", "global_average_pool(f32[1,2,2,2]{1:8})", "f32[1,2,1,1]{2.5,6.5}");
  t.Add("ranks", "global_average_pool(<f32|f64|f16>[2,3<|,5|,7,7|,2,3,4|,2,3,2,3>])");
  t.Add("threads", "global_average_pool(f32[2,16,56,56])");
  t.Add("long_sum", "global_average_pool(f32[1,1,300,300]{1~2})");
}

// A convolution leaves its output channels-last or in blocks, and these ops take it as it lies.
void AddLayouts(Table& t) {
  t.Add("many_channels",
        "<max_pool|average_pool>(f32[2,<8|19>,6,<2|13>], kernel_shape=[3,3], strides=[1,<1|2>], "
        "pads=[1,2,1,1], ceil_mode=true)");
  t.AddIeee("many_channels_nan",
            "max_pool(f32[1,8,2]{1,nan,nan,1,-inf,-inf,0,1,3,2,4,5,7,6,8,9}, kernel_shape=[2])",
            "f32[1,8,1]{nan,nan,-inf,1,3,5,7,9}");
  t.Allow(kProducts);
  t.Add("after_conv",
        "<max_pool|average_pool>(conv(f32[2,8,7,6], f32[<5|16|24>,8,1,1]), kernel_shape=[3,3],"
        " strides=[2,2], pads=[1,1,1,1])");
  t.Add("after_conv", "global_average_pool(conv(f32[2,8,7,6], f32[<5|16|130>,8,1,1]))");
  t.Add("after_conv",
        "batch_norm(relu(conv(f32[2,8,3,4], f32[<5|32>,8,1,1])), f32[$1], f32[$1], f32[$1],"
        " f32[$1]{0.5~2})");
  t.Add("after_conv",
        "sub(conv(f32[2,8,3,4], f32[<5|32>,8,1,1]), "
        "f32[<|4|$1,1,1|2,$1,1,1|2,1,1,1|$1,3,4|2,$1,3,4>])");
  t.Add("after_conv",
        "concat(conv(f32[2,8,3,4], f32[<5|16>,8,1,1]), <f32[2,0,3,4]|f32[2,1,3,4]|f32[2,16,3,4]>,"
        " conv(f32[2,8,3,4], f32[32,8,1,1]), axis=1)");
  t.Add("after_conv_on_axis",
        "concat(conv(f32[2,8,3,4], f32[16,8,1,1]), f32[2,16,3,4], axis=<0|2|3>)");
  t.Add("after_conv", "sum(conv(f32[2,8,3,4], f32[16,8,1,1]), f32[2,16,3,4], f32[2,16,3,4])");
  t.Add("after_conv", "softmax(conv(f32[2,8,3,4], f32[16,8,1,1]), axis=<1|-1>)");
  t.Add("after_conv", "conv(conv(f32[2,8,5,6], f32[16,8,1,1]), f32[16,<16,3,3]|1,3,3],group=16>)");
}

}  // namespace

void AddWindowCases(Table& t) {
  AddConvGeometries(t);
  AddConvEpilogues(t);
  AddWideConvs(t);
  AddPools(t);
  AddLayouts(t);
  AddWindowGradientCases(t);
}

}  // namespace weir::cases
