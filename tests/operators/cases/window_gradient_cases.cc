// The backward ops of convolution and pooling, and batch norm for training.

#include <string>

#include "tests/operators/cases/table.h"

namespace weir::cases {
namespace {

// A case for each backward op of `conv`. The choices go in `dy` and `rest`, which keep their
// places.
void AddBoth(Table& t, const char* name, const std::string& dy, const std::string& x,
             const std::string& weights, const std::string& rest = "group=1") {
  t.Add(name, ("conv_grad_input(" + dy + ", " + weights + ", " + x + ", " + rest + ")").c_str());
  t.Add(name, ("conv_grad_weights(" + dy + ", " + x + ", " + weights + ", " + rest + ")").c_str());
}

void AddConvGradients(Table& t) {
  t.Allow(kProducts);
  t.Add("by_hand", "conv_grad_input(<f32|f64|f16>[1,1,2]{1,10}, $1[1,1,2]{2,3}, $1[1,1,3])",
        "$1[1,1,3]{2,23,30}");
  t.Add("by_hand", "conv_grad_weights(<f32|f64|f16>[1,1,2]{1,10}, $1[1,1,3]{1,2,3}, $1[1,1,2])",
        "$1[1,1,2]{21,32}");
  t.Add("by_hand_skipped",
        "conv_grad_input(f32[1,1,2]{1,10}, f32[1,1,1]{2}, f32[1,1,6], strides=[3])",
        "f32[1,1,6]{2,0,0,20,0,0}");

  AddBoth(t, "channels", "f32[2,<1|16|33|70>,7,9]", "f32[2,<1|3|17|50>,7,9]", "f32[$1,$2,3,3]",
          "pads=[1,1,1,1]");
  AddBoth(t, "pointwise", "f32[2,<8|200>,5,7]", "f32[2,<5|200>,5,7]", "f32[$1,$2,1,1]");
  AddBoth(t, "pointwise_strided", "f32[2,8,4,3]", "f32[2,16,7,6]", "f32[8,16,1,1]",
          "strides=[2,2]");
  AddBoth(t, "strided", "<f32|f64>[2,8,5,4]", "$1[2,6,9,11]", "$1[8,6,3,4]",
          "strides=[2,3], pads=[1,0,2,3]");
  AddBoth(t, "dilated", "<f32|f64>[2,8,3,5]", "$1[2,6,9,11]", "$1[8,6,3,3]",
          "strides=[2,2], dilations=[3,2], pads=[2,0,1,3]");
  AddBoth(t, "wide_pads", "f32[2,8,15,17]", "f32[2,6,9,11]", "f32[8,6,3,3]", "pads=[4,4,4,4]");
  AddBoth(t, "huge_pads", "f32[1,2,3,3]", "f32[1,3,3,3]", "f32[2,3,3,3]",
          "dilations=[999,999], pads=[999,999,999,999]");
  AddBoth(t, "stride_beyond_input", "f32[2,4,2]", "f32[2,3,2]", "f32[4,3,3]",
          "strides=[5], pads=[4,3]");
  AddBoth(t, "auto_pad", "f32[1,4,4,3]", "f32[1,3,8,9]", "f32[4,3,3,4]",
          "strides=[2,3], auto_pad=<same_upper|same_lower>");
  AddBoth(t, "groups", "<f32|f64>[2,<3|51>,4,6]", "$1[2,12,6,7]", "$1[$2,4,3,2]", "group=3");
  AddBoth(t, "wide_groups", "f32[1,140,4,5]", "f32[1,134,4,5]", "f32[140,67,1,1]", "group=2");
  AddBoth(t, "multiplier", "f32[2,8,4,5]", "f32[2,4,6,7]", "f32[8,1,3,3]", "group=4");
  AddBoth(t, "depthwise", "f32[2,<2|16|35|88>,5,8]", "f32[2,$1,9,8]", "f32[$1,1,5,5]",
          "group=$1, <strides=[2,1],pads=[2,2,2,2]|pads=[0,2,0,2]>");
  AddBoth(t, "depthwise_unpadded", "f32[2,<7|16>,3,4]", "f32[2,$1,3,4]", "f32[$1,1,1,1]",
          "group=$1");
  AddBoth(t, "1d", "<f32|f64>[2,4,9]", "$1[2,4,21]", "$1[4,2,5]",
          "group=2, strides=[2], dilations=[2], pads=[3,1]");
  AddBoth(t, "3d", "<f32|f64>[2,4,3,4,5]", "$1[2,3,5,6,7]", "$1[4,3,2,3,2]",
          "strides=[2,1,2], dilations=[1,2,1], pads=[1,0,2,0,2,1]");
  AddBoth(t, "threads", "f32[3,<20|130>,17,16]", "f32[3,24,33,31]", "f32[$1,24,3,3]",
          "strides=[2,2], pads=[1,1,1,1]");
  AddBoth(t, "threads_f64", "f64[2,8,28,28]", "f64[2,4,30,30]", "f64[8,4,3,3]");
  AddBoth(t, "threads_depthwise", "f32[2,40,30,31]", "f32[2,40,30,31]", "f32[40,1,5,5]",
          "group=40, pads=[2,2,2,2]");
  // Sizes at which `cpu` changes to Winograd's algorithm, with odd edges and partial blocks.
  AddBoth(t, "wide", "f32[2,<32|70>,<12|13>,11]", "f32[2,<37|130>,$2,11]", "f32[$1,$3,3,3]",
          "pads=[1,1,1,1]");
  AddBoth(t, "wide_unpadded", "f32[2,32,13,12]", "f32[2,32,15,14]", "f32[32,32,3,3]");
  AddBoth(t, "wide_padded", "f32[2,32,16,16]", "f32[2,32,15,14]", "f32[32,32,3,3]",
          "pads=[2,0,1,4]");
  AddBoth(t, "no_images", "f32[0,3,2,2]", "f32[0,2,4,4]", "f32[3,2,3,3]");
  AddBoth(t, "no_filters", "f32[2,0,2,2]", "f32[2,2,4,4]", "f32[0,2,3,3]");

  t.Refuse("dy", "conv_grad_input(f32[1,2,3], f32[2,1,3], f32[1,1,4])", "differ, 3 vs 2");
  t.Refuse("dy", "conv_grad_weights(f32[1,2], f32[1,1,4], f32[2,1,3])", "dy has rank 2");
}

void AddPoolGradients(Table& t) {
  t.Allow({.of_largest = 2});
  t.Add("first_maximum_wins",
        "max_pool_grad(<f32|f64>[1,1,3]{1,10,100}, $1[1,1,4]{5,7,7,7}, kernel_shape=[2])",
        "$1[1,1,4]{0,11,100,0}");
  t.AddIeee("special",
            "max_pool_grad(f32[1,8,1]{1:8},"
            " f32[1,8,2]{1,nan,nan,1,nan,nan,-inf,-inf,3,3,4,5,7,6,inf,inf}, kernel_shape=[2])",
            "f32[1,8,2]{0,1,2,0,0,3,4,0,5,0,0,6,7,0,8,0}");
  t.Add("by_hand", "average_pool_grad(f32[1,1,3]{2,4,8}, f32[1,1,2], kernel_shape=[2], pads=[1,1])",
        "f32[1,1,2]{4,10}");
  t.Add("window",
        "<max_pool_grad|average_pool_grad>(<f32|f64>[2,<3|8|19>,5,6], $2[2,$3,9,12],"
        " kernel_shape=[3,3], strides=[2,2], <pads=[1,1,1,1]|pads=[1,0,0,0],ceil_mode=true>)");
  t.Add("ties",
        "max_pool_grad(f32[2,16,6,7], round(f32[2,16,12,13]), kernel_shape=[3,3], strides=[2,2],"
        " pads=[1,1,1,1])");
  t.Add("gaps",
        "<max_pool_grad|average_pool_grad>(f32[1,<3|16>,2,3], f32[1,$2,10,13], kernel_shape=[2,2],"
        " strides=[4,4], dilations=[2,3])");
  t.Add("only_padding",
        "<max_pool_grad|average_pool_grad>(f32[1,<1|8>,6], f32[1,$2,2], kernel_shape=[2],"
        " pads=[3,2])");
  t.Add("counted",
        "average_pool_grad(f32[2,3,5,5], f32[2,3,8,9], kernel_shape=[3,3], strides=[2,2],"
        " pads=[1,1,1,1], ceil_mode=true, count_include_pad=true)");
  t.Add("counted_whole",
        "average_pool_grad(f32[2,8,4,5], f32[2,8,8,9], kernel_shape=[3,3], strides=[2,2],"
        " pads=[1,1,1,1], count_include_pad=true)");
  t.Add("auto_pad",
        "<max_pool_grad|average_pool_grad>(f32[1,2,4,4], f32[1,2,7,8], kernel_shape=[2,3],"
        " strides=[2,2], auto_pad=<same_upper|same_lower>)");
  t.Add("3d",
        "<max_pool_grad|average_pool_grad>(f32[2,<3|9>,3,6,3], f32[2,$2,5,6,7],"
        " kernel_shape=[2,3,2], strides=[2,1,3], pads=[1,0,1,0,2,1])");
  t.Add("threads",
        "<max_pool_grad|average_pool_grad>(f32[4,9,40,41], f32[4,9,40,41], kernel_shape=[3,3],"
        " pads=[1,1,1,1])");
  t.Add("by_hand", "global_average_pool_grad(<f32|f64|f16>[1,2,1]{4,6}, $1[1,2,2])",
        "$1[1,2,2]{2,2,3,3}");
  t.Add("ranks",
        "global_average_pool_grad(<f32[2,3], f32[2,3]|f32[2,3,1,1,1,1], f32[2,3,2,3,2,3]>)");
  t.Add("after_conv",
        "global_average_pool_grad(f32[2,<5|16>,1,1], conv(f32[2,8,7,6], f32[$1,8,1,1]))");
  t.Refuse("dy", "max_pool_grad(f32[1,1,4], f32[1,1,4], kernel_shape=[2])", "differ, 4 vs 3");

  t.Allow(kProducts);
  t.Add("after_conv",
        "reduce_sum(conv(f32[3,8,7,6], f32[<5|32>,8,1,1]), <[0,2,3]|[2,3]|[0,2]|[1,2,3]>)");
  t.Add("after_conv_threads", "reduce_sum(conv(f32[2,2,50,50], f32[24,2,1,1]), [0,2,3])");
}

void AddBatchNorms(Table& t) {
  t.Allow({.of_largest = 8});
  t.Add("by_hand",
        "batch_norm_training(<f32|f64|f16>[2,2,1]{1,10,7,10}, $1[2]{10,3}, $1[2]{1,2}, epsilon=16)",
        "$1[2,2,1]{-5,2,7,2}, $1[2]{4,10}, $1[2]{9,0}");
  t.Add("ranks", "batch_norm_training(<f32|f64>[6,<5|32><|,7|,3,4|,2,3,4>], $1[$2], $1[$2])");
  t.Add("threads", "batch_norm_training(f32[3,17,50,51], f32[17], f32[17])");
  // The scale is 0 since y inherits the rounding of so large a mean.
  t.Allow({.relative = 8});
  t.AddIeee("large_mean", "batch_norm_training(f32[4,2,100]{1000~1001}, f32[2]{0,0}, f32[2])");
  t.Allow({.of_largest = 8});
  t.Refuse("channels", "batch_norm_training(f32[2,2,3], f32[2], f32[3])", "differ, 2 vs 3");

  t.Add("by_hand",
        "batch_norm_grad(<f32|f64|f16>[2,1]{1,3}, $1[2,1]{3,7}, $1[1]{6}, $1[1]{1}, $1[1]{3},"
        " epsilon=1)",
        "$1[2,1]{3,9}, $1[1]{10}, $1[1]{4}");
  t.Add("ranks",
        "batch_norm_grad(<f32|f64>[6,<5|32><|,3,4>], $1[6,$2$3], $1[$2], $1[$2], $1[$2]{0.5~2},"
        " batch_statistics=<false|true>)");
  t.Add("threads",
        "batch_norm_grad(f32[3,17,50,51], f32[3,17,50,51], f32[17], f32[17], f32[17]{0.5~2},"
        " batch_statistics=true)");
  t.Add("no_images", "batch_norm_grad(f32[0,2,3], f32[0,2,3], f32[2], f32[2], f32[2]{1,1})",
        "f32[0,2,3], f32[2]{0,0}, f32[2]{0,0}");
  t.Refuse("dy", "batch_norm_grad(f32[2,2,3], f32[2,2,4], f32[2], f32[2], f32[2])", "3 vs 4");
}

}  // namespace

void AddWindowGradientCases(Table& t) {
  AddConvGradients(t);
  AddPoolGradients(t);
  AddBatchNorms(t);
}

}  // namespace weir::cases
