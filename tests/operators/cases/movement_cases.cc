// Ops that copy elements. Their kernels go by element size, so u8, f16, f32 and i64 cover all.

#include "tests/operators/cases/table.h"

namespace weir::cases {
namespace {

void AddTransposesAndRepeats(Table& t) {
  t.Add("reverses", "transpose(<u8|f16|f32|i64>[2,1,3]{1:6})", "$1[3,1,2]{1,4,2,5,3,6}");
  t.Add("perm",
        "transpose(f32[2,3,4,5], perm=[<0,1,2,3|0,2,1,3|0,2,3,1|0,3,1,2|3,1,0,2|2,3,0,1>])");
  t.Add("tiles", "transpose(<u8|f64>[2,<15|16|33>,<1|17|32>], perm=[0,2,1])");
  t.Add("threads", "transpose(f32[3,150,157], perm=[<0,2,1|1,0,2|2,1,0>])");
  t.Add("scalar", "transpose(f32[]{3})", "f32[]{3}");
  t.Add("empty", "transpose(f32[0,3])", "f32[3,0]");
  t.Refuse("perm", "transpose(f32[2,3], perm=[<0,0|0|1,2>])", "perm is no permutation");

  t.Add("by_hand", "expand(<bool|f16|f32|i64>[2,1]{0,1}, [2,1,2])", "$1[2,2,2]{0,0,1,1,0,0,1,1}");
  t.Add("shapes", "expand(f32[3,1,5], [<|1|4,1|2,3,4,5|3,0,5|300,1,20,1>])");
  t.Add("scalar", "expand(f32[]{7}, i32[1]{3})", "f32[3]{7,7,7}");
  t.Refuse("shapes", "expand(f32[3], [2])", "the sizes 3 and 2 do not broadcast");

  t.Add("by_hand", "tile(<u8|f16|f32|i64>[2,2]{1:4}, [1,2])", "$1[2,4]{1,2,1,2,3,4,3,4}");
  t.Add("repeats", "tile(f32[2,1,3], [<1,1,1|2,3,1|3,2,2|2,0,1|20,30,21>])");
  t.Add("highest_rank", "tile(u8[2,1,2,1,2,1,2,1,2,1,2,2], [2,2,2,1,2,1,2,1,2,1,2,2])");
  t.Refuse("repeats", "tile(f32[2,2], [2])", "the numbers of repeats and axes differ");
  t.Refuse("negative", "tile(f32[2], [-1])", "negative");
}

void AddJoinsAndCuts(Table& t) {
  t.Add("by_hand", "concat(<u8|f16|f32|i64>[2,1]{1,2}, $1[2,2]{3:6}, axis=-1)",
        "$1[2,3]{1,3,4,2,5,6}");
  t.Add("axis", "concat(f32[2,3,4], f32[2,3,4], f32[2,3,4], axis=<0|1|2>)");
  t.Add("one", "concat(f32[2,3], axis=0)");
  t.Add("empty_part", "concat(f32[2,0], f32[2,3], f32[2,0], axis=1)");
  t.Add("threads", "concat(f32[301,200], f32[301,257], axis=1)");
  t.Add("special", "concat(f32[2]{nan,-inf}, f32[1]{1e-45}, axis=0)", "f32[3]{nan,-inf,1e-45}");
  t.Refuse("sizes", "concat(f32[2,3], f32[4,3], axis=1)", "another axis differ, 2 vs 4");
  t.Refuse("ranks", "concat(f32[2,3], f32[3], axis=0)", "has rank 1");

  t.Add("sizes", "split(<u8|f16|f32|i64>[2,3]{1:6}, [1,0,2], axis=-1)",
        "$1[2,1]{1,4}, $1[2,0], $1[2,2]{2,3,5,6}");
  t.Add("equal", "split(f32[4]{1:4})", "f32[2]{1,2}, f32[2]{3,4}");
  t.Add("smaller_last", "split(f32[7]{1:7})", "f32[3]{1:3}, f32[3]{4:6}, f32[1]{7}");
  t.Add("empty_first", "split(f32[2]{1,2}, [0,2])", "f32[0], f32[2]{1,2}");
  t.Refuse("total", "split(f32[4], [3])", "the total of the parts and the axis differ, 3 vs 4");

  t.Add("by_hand", "slice(<u8|f16|f32|i64>[2,4]{1:8}, [1,0], [2,3], [0,1], [1,2])", "$1[1,2]{5,7}");
  t.Add("default_axes", "slice(f32[2,4]{1:8}, [0,1], [-1,1000])", "f32[1,3]{2,3,4}");
  t.Add("negative_axis", "slice(f32[2,3]{1:6}, i32[1]{-2}, i32[1]{3}, i32[1]{-1})",
        "f32[2,2]{2,3,5,6}");
  t.Add("backwards", "slice(f32[2,3]{1:6}, [-1,9], [-9223372036854775808,-9], _, [-1,-2])",
        "f32[2,2]{6,4,3,1}");
  t.Add("whole", "slice(f32[3]{1:3}, [0], [9223372036854775807])", "f32[3]{1:3}");
  t.Add("longest_step", "slice(f32[3]{1:3}, [1], [3], [0], [9223372036854775807])", "f32[1]{2}");
  t.Add("lowest_step", "slice(f32[3]{1:3}, [2], [0], [0], [-9223372036854775808])", "f32[1]{3}");
  t.Add("empty", "slice(f32[3,2], <[2],[1]|[5],[9]|[0],[2],[0],[-1]>)", "f32[0,2]");
  t.Add("threads", "slice(i32[200001]{0:200000}, [-1], [0], [0], [-2])", "i32[100000]{200000:2}");
  t.Refuse("step", "slice(f32[3], [0], [3], [0], [0])", "a step is 0");
  t.Refuse("lengths", "slice(f32[3,3], [0,0], [3])", "differ in length");
}

void AddPadsAndTriangles(Table& t) {
  t.Add("zeros", "pad(<u8|f16|f32|i64>[2,2]{1:4}, [1,0,0,1])", "$1[3,3]{0,0,0,1,2,0,3,4,0}");
  t.Add("value_and_axes", "pad(f32[2,1]{1,2}, [1,2], f32[]{9}, [-1])", "f32[2,4]{9,1,9,9,9,2,9,9}");
  t.Add("edge", "pad(f32[3]{1:3}, [2,1], mode=edge)", "f32[6]{1,1,1,2,3,3}");
  t.Add("reflect", "pad(f32[3]{1:3}, [2,5], mode=reflect)", "f32[10]{3,2,1,2,3,2,1,2,3,2}");
  t.Add("wrap", "pad(f32[3]{1:3}, [4,1], mode=wrap)", "f32[8]{3,1,2,3,1,2,3,1}");
  t.Add("corners", "pad(f32[2,2]{1:4}, [1,1,0,0], mode=reflect)", "f32[3,3]{4,3,4,2,1,2,4,3,4}");
  t.Add("one_element", "pad(f32[1]{5}, [1,1], mode=<edge|reflect|wrap>)", "f32[3]{5,5,5}");
  t.Add("crops", "pad(f32[2,3]{1:6}, [-1,1,0,-1])", "f32[1,3]{0,4,5}");
  t.Add("crops_all", "pad(f32[2]{1,2}, [<-3,3|3,-3>])", "f32[2]{0,0}");
  t.Add("empty", "pad(f32[0,2], [1,0,0,0], f32[1]{7})", "f32[1,2]{7,7}");
  t.Add("scalar", "pad(f32[]{3}, [])", "f32[]{3}");
  t.Refuse("mode", "pad(f32[2], [1,1], mode=mirror)", "mode is \"mirror\"");
  t.Refuse("count", "pad(f32[2,2], [1,1])", "there are 2 pads for 2 axes");
  t.Refuse("huge", "pad(f32[2], [-4611686018427387904,4611686018427387904])", "a pad is -46");
  t.Refuse("no_edge", "pad(f32[0], [1,1], mode=edge)", "nothing is left of axis 0");

  t.Add("upper", "trilu(<u8|f16|f32|i64>[2,3]{1:6})", "$1[2,3]{1,2,3,0,5,6}");
  t.Add("lower", "trilu(f32[2,2,2]{1:8}, upper=false)", "f32[2,2,2]{1,0,3,4,5,0,7,8}");
  t.Add("above", "trilu(f32[2,3]{1:6}, i64[]{1})", "f32[2,3]{0,2,3,0,0,6}");
  t.Add("below", "trilu(f32[3,2]{1:6}, i64[]{-1}, upper=false)", "f32[3,2]{0,0,3,0,5,6}");
  t.Add("keeps_all", "trilu(f32[2,2]{1:4}, i64[]{-9223372036854775808})", "f32[2,2]{1:4}");
  t.Add("keeps_none", "trilu(f32[2,2]{nan,inf,3,4}, i64[]{9223372036854775807})", "f32[2,2]{0:0}");
  t.Refuse("vector", "trilu(f32[2])", "x has rank 1");
}

void AddGathers(Table& t) {
  t.Add("by_hand", "gather(<u8|f16|f32|i64>[3,2]{1:6}, <i32|i64>[2,1]{2,-3})",
        "$1[2,1,2]{5,6,1,2}");
  t.Add("axis", "gather(f32[4,4,4], i64[<|0|5|2,3>]{-4~3}, axis=<0|1|-1>)");
  t.Add("threads", "gather(f32[50,300], i64[401]{0~49})");
  t.Refuse("index", "gather(f32[3,2], i64[2]{0,<3|-4|9223372036854775807>})",
           "the index $1 is out of range for an axis of size 3");
  t.Refuse("empty_table", "gather(f32[0], [0])", "out of range for an axis of size 0");
  t.Refuse("floats", "gather(f32[3], f32[1]{0})", "indices is f32. Cast it to i64");

  t.Add("by_hand", "gather_elements(<u8|f32>[2,2]{1:4}, i64[2,2]{0,0,1,0}, axis=1)",
        "$1[2,2]{1,1,4,3}");
  t.Add("axis", "gather_elements(f32[4,4,4], <i32|i64>[<4,4,4|2,3,1>]{-4~3}, axis=<0|1|-1>)");
  t.Add("threads", "gather_elements(f32[90,5], i64[90,150]{0~4}, axis=1)");
  t.Refuse("index", "gather_elements(f32[2], [2])", "the index 2 is out of range");
  t.Refuse("longer", "gather_elements(f32[2,2], i64[1,3]{0,0,0})",
           "longer than the table on axis 1");

  t.Add("elements", "gather_nd(<u8|f32>[2,2]{0:3}, i64[2,2]{0,0,1,-1})", "$1[2]{0,3}");
  t.Add("rows", "gather_nd(f32[2,2]{0:3}, i32[2,1]{1,0})", "f32[2,2]{2,3,0,1}");
  t.Add("nested", "gather_nd(f32[2,2,2]{0:7}, i64[2,1,2]{0,1,1,0})", "f32[2,1,2]{2,3,4,5}");
  t.Add("batch", "gather_nd(f32[2,2,2]{0:7}, i64[2,1]{1,0}, batch_dims=1)", "f32[2,2]{2,3,4,5}");
  t.Add("batch_of_lists", "gather_nd(f32[2,3]{0:5}, i64[2,2,1]{2,0,1,1}, batch_dims=1)",
        "f32[2,2]{2,0,4,4}");
  t.Refuse("index", "gather_nd(f32[3,2], [0,2])", "the index 2 is out of range");
  t.Refuse("depth", "gather_nd(f32[2,2], [0,0,0])", "each index has 3 coordinates");

  t.Add("rows", "scatter_nd(<f32|f16|u8|i64>[3,2]{1:6}, <i32|i64>[2,1]{-1,0}, $1[2,2]{7,8,9,10})",
        "$1[3,2]{9,10,3,4,7,8}");
  t.Add("later_wins", "scatter_nd(bool[2,2]{0,0,1,1}, i64[2,2]{0,1,0,1}, bool[2]{0,1})",
        "bool[2,2]{0,1,1,1}");
  t.Add("add", "scatter_nd(<f32|f16|i32>[2]{1,2}, i64[2,1]{1,1}, $1[2]{3,4}, reduction=add)",
        "$1[2]{1,9}");
  t.Add("max", "scatter_nd(f32[2]{1,5}, i64[2,1]{0,1}, f32[2]{3,4}, reduction=max)", "f32[2]{3,5}");
  t.Add("in_place", "scatter_nd(neg(f32[2]{1,2}), i64[1,1]{0}, f32[1]{3})", "f32[2]{3,-2}");
  t.Add("no_updates", "scatter_nd(f32[2]{1,2}, i64[0,1], f32[0])", "f32[2]{1,2}");
  t.Refuse("index", "scatter_nd(f32[2], i64[1,1]{2}, f32[1])", "the index 2 is out of range");
  t.Refuse("updates", "scatter_nd(f32[2,3], i64[1,1]{0}, f32[1,2])", "their places differ, 2 vs 3");
}

}  // namespace

void AddMovementCases(Table& t) {
  AddTransposesAndRepeats(t);
  AddJoinsAndCuts(t);
  AddPadsAndTriangles(t);
  AddGathers(t);
}

}  // namespace weir::cases
