#include "tests/operators/cases/table.h"

namespace weir::cases {

void AddLossCases(Table& t) {
  t.Add("same", "stop_gradient(<f32|i64>[2]{1,2})", "$1[2]{1,2}");
  t.Add("axes", "sum_to(<f32|i32>[2,2,3]{1:12}, [2,1])", "$1[2,1]{30,48}");
  t.Add("same", "sum_to(f32[2,3]{1:6}, [2,3])", "f32[2,3]{1:6}");
  t.Add("empty", "sum_to(f32[0,2], [1,2])", "f32[1,2]{0,0}");
  t.Refuse("larger", "sum_to(f32[1,3], [2,3])", "differ, 1 vs 2");
  t.Refuse("rank", "sum_to(f32[3], [1,3])", "has rank 1");

  t.Allow({.relative = 4});
  // (log(2) + log(1 + e^3)) / 2
  t.Add("mean", "cross_entropy(<f32|f64>[2,2]{5,5,-1,2}, <i64|i32>[2]{1,0})",
        "$1[]{1.8708672660668437}");
  t.Add("pixels", "cross_entropy(f32[1,2,2]{5,-1,5,2}, i64[1,2]{1,0})",
        "f32[]{1.8708672660668437}");
  t.Add("extreme", "cross_entropy(f32[1,2]{1000,-1000}, i64[1]{1})", "f32[]{2000}");
  t.Refuse("label", "cross_entropy(f32[2,3], i64[2]{0,<3|-1>})", "label 1 is $1, but there are 3");
  t.Refuse("count", "cross_entropy(f32[2,3], i64[3])", "differ, 2 vs 3");
  t.Refuse("floats", "cross_entropy(f32[2,3], f32[2])", "Cast it to i64");

  // (log(2) + 0.75 log(1 + e^3) + 0.25 log(1 + e^-3)) / 2
  t.Add("mean", "binary_cross_entropy(<f32|f64>[2]{0,3}, $1[2]{1,0.25})",
        "$1[]{1.4958672660668437}");
  t.Add("extreme", "binary_cross_entropy(f32[2]{1000,-1000}, f32[2]{1,1})", "f32[]{500}");
  t.Add("mean", "mean_squared_error(<f32|f64|f16>[2,1]{1,5}, $1[2,1]{2,2})", "$1[]{5}");
  t.Refuse("column", "<binary_cross_entropy|mean_squared_error>(f32[2,1], f32[2])", "has rank 1");
}

}  // namespace weir::cases
