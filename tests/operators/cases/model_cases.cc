// Layers of real models at their real sizes, which are the cases worth timing.

#include "tests/operators/cases/table.h"

namespace weir::cases {

void AddModelCases(Table& t) {
  t.Allow(kProducts);
  t.Add("resnet50_3x3",
        "conv(f32[1,128,28,28], f32[128,128,3,3], f32[128], pads=[1,1,1,1], activation=relu)");
  t.Add("resnet50_1x1",
        "conv(f32[1,256,14,14], f32[1024,256,1,1], f32[1024], f32[1,1024,14,14], activation=relu)");
  t.Add("resnet50",
        "max_pool(f32[1,64,112,112], kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1])");
  t.Add("mobilenet_stem",
        "conv(f32[1,3,224,224], f32[16,3,3,3], f32[16], strides=[2,2], pads=[1,1,1,1],"
        " activation=hard_swish)");
  t.Add("mobilenet_depthwise",
        "conv(f32[1,120,28,28], f32[120,1,5,5], f32[120], group=120, pads=[2,2,2,2],"
        " activation=relu)");
  t.Add("minilm_up", "linear(f32[1,128,384], f32[384,1536], f32[1536], activation=gelu)");
  t.Add("minilm",
        "attention(f32[1,12,128,32], f32[1,12,128,32], f32[1,12,128,32], f32[1,1,1,128],"
        " scale=0.1767767)");
  t.Add("minilm_weight_gradient", "matmul(f32[256,384], f32[256,384], transpose_a=true)");
  t.Add("decoder_one_token", "matmul(f32[1,1536], f32[1536,256])");

  t.Allow({.of_largest = 4});
  t.Add("minilm", "layer_norm(f32[1,128,384], f32[384], f32[384])");
  t.Add("minilm", "gelu(f32[1,128,1536]{-4~4})");
  t.Allow({.relative = 8});
  t.Add("minilm", "softmax(f32[1,12,128,128]{-3~3})");
}

}  // namespace weir::cases
