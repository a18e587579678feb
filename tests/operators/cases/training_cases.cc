// Schedules, clipping, dropout and the backward ops of transformers, which gradient_cases.cc checks
// at larger sizes. The ops that update persistables have tests of their own.

#include "tests/operators/cases/table.h"

namespace weir::cases {
namespace {

void AddSchedules(Table& t) {
  t.Add("constant", "lr_schedule(i64[]{<1|1000>}, learning_rate=0.5)", "f64[]{0.5}");
  t.Add("warming", "lr_schedule(i64[]{1}, learning_rate=2, warmup_steps=4)", "f64[]{0.5}");
  t.Add("warm",
        "lr_schedule(i64[]{<4|5>}, learning_rate=2, warmup_steps=4, decay=<linear|cosine>, "
        "total_steps=8)",
        "f64[]{2}");
  t.Add("last",
        "lr_schedule(i64[]{8}, learning_rate=2, warmup_steps=4, decay=linear, total_steps=8)",
        "f64[]{0.5}");
  t.Add("beyond",
        "lr_schedule(i64[]{<9|99>}, learning_rate=2, decay=<linear|cosine>, total_steps=8)",
        "f64[]{0}");
  t.Allow({.relative = 2});
  t.Add("third", "lr_schedule(i64[]{2}, learning_rate=2, decay=cosine, total_steps=3)",
        "f64[]{1.5}");
  t.Refuse("decay", "lr_schedule(i64[]{1}, learning_rate=1, decay=steps)", "there is no decay");
  t.Refuse("total", "lr_schedule(i64[]{1}, learning_rate=1, decay=linear)", "no step is left");
  t.Refuse("step", "lr_schedule(f32[]{1}, learning_rate=1)", "step is not an i64 scalar");
}

void AddClipping(Table& t) {
  t.Add("joint", "clip_factor(<f32|f64|f16>[2]{1,-2}, f32[0], f64[]{2}, max_norm=3.000001)",
        "f64[]{1}");
  t.Add("halves", "clip_factor(<f32|f64>[2]{1,-2}, f32[]{2}, max_norm=1.5000005)", "f64[]{0.5}");
  t.Add("small", "clip_factor(f32[2]{<0,0|3,4>}, max_norm=6)", "f64[]{1}");
  t.Add("long", "clip_factor(<f32|f64>[501,501]{2~2}, max_norm=501.0000005)", "f64[]{0.5}");
  t.Add("huge", "clip_factor(f32[64]{0x1p100~0x1p100}, max_norm=8)", "f64[]{0x1p-100}");
  t.Add("nan", "clip_factor(f32[2]{1,nan}, max_norm=1)", "f64[]{nan}");
  t.Refuse("limit", "clip_factor(f32[2], max_norm=0)", "Use a number above 0");
}

void AddDropouts(Table& t) {
  t.Add("no_key", "dropout(<f32|f64|f16>[3]{1,2,3}, ratio=0.9)", "$1[3]{1,2,3}");
  t.Add("none", "dropout(<f32|f64>[3]{1,2,3}, i64[]{7}, ratio=0, seed=3)", "$1[3]{1,2,3}");
  t.Add("all", "dropout(<f32|f64|f16>[3]{1,2,3}, i64[]{7}, ratio=1)", "$1[3]{0,0,0}");
  t.Refuse("ratio", "dropout(f32[2], ratio=<-0.1|1.5>)", "Use a number from 0 to 1");
  t.Refuse("key", "dropout(f32[2], <i32[]|i64[2]>)", "key is not an i64 scalar");
}

void AddBackwardOps(Table& t) {
  t.Add("by_hand",
        "layer_norm_grad(<f32|f64|f16>[1,2]{2,4}, $1[1,2]{1,3}, $1[2]{1,2}, axis=1, epsilon=3)",
        "$1[1,2]{-1.125,1.125}, $1[2]{-1,2}, $1[2]{2,4}");
  t.Add("no_rows", "layer_norm_grad(<f32|f64>[0,2], $1[0,2])", "$1[0,2], $1[2]{0,0}, $1[2]{0,0}");
  t.Add("by_hand", "rms_norm_grad(<f32|f64|f16>[2]{2,4}, $1[2]{1,-1}, axis=0, epsilon=3)",
        "$1[2]{1.125,1.875}, $1[2]{1,-2}");
  t.Add("by_hand",
        "attention_grad(<f32|f64|f16>[1,1]{1}, $1[1,2]{0,1}, $1[2,2]{1,0,3,0}, $1[2,1]{2,6}, "
        "scale=2)",
        "$1[1,2]{4,0}, $1[2,2]{0,-2,0,2}, $1[2,1]{0.5,0.5}");
  t.Add("interleaved",
        "attention_grad(<f32|f64>[1,1,2,1]{1,2}, $1[1,1,2,1]{0,0}, $1[1,2,2,1]{1,0,3,1}, "
        "$1[1,2,2,1]{2,2,6,6}, scale=2, interleaved_heads=true)",
        "$1[1,1,2,1]{4,4}, $1[1,2,2,1]{0,0,0,0}, $1[1,2,2,1]{0.5,1,0.5,1}");
  t.Add("masked_row",
        "attention_grad(<f32|f64>[1,1], $1[1,1], $1[2,1], $1[2,1], $1[2]{-inf,-inf}, scale=1, "
        "zero_nan_weights=true)",
        "$1[1,1]{0}, $1[2,1]{0,0}, $1[2,1]{0,0}");
  t.Add("no_queries", "attention_grad(f32[0,1], f32[0,1], f32[2,1], f32[2,1], scale=1)",
        "f32[0,1], f32[2,1]{0,0}, f32[2,1]{0,0}");
}

}  // namespace

void AddTrainingCases(Table& t) {
  AddBackwardOps(t);
  AddDropouts(t);
  AddSchedules(t);
  AddClipping(t);
}

}  // namespace weir::cases
