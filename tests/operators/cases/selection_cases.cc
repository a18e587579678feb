// Ops that rank elements, those on bits, and checks.

#include "tests/operators/cases/table.h"

namespace weir::cases {

void AddSelectionCases(Table& t) {
  t.Add("ties", "top_k_indices(<f32|f16|u8|i64>[2,3]{1,5,5,4,0,6}, [2])", "i64[2,2]{1,2,2,0}");
  t.Add("smallest", "top_k_indices(f32[2,3]{1,5,5,4,0,5}, [2], axis=0, largest=false)",
        "i64[2,3]{0,1,0,1,0,1}");
  t.Add("nan", "top_k_indices(f32[4]{1,nan,inf,nan}, [4])", "i64[4]{1,3,2,0}");
  t.Add("exact", "top_k_indices(i64[2]{9007199254740992,9007199254740993}, [1])", "i64[1]{1}");
  t.Add("none", "top_k_indices(f32[2,3], [0])", "i64[2,0]");
  t.Refuse("count", "top_k_indices(f32[3], [<4|-1>])", "k is $1");

  // The first two boxes share half of their union.
  t.Add("overlap",
        "suppress_boxes(<f32|f64|f16>[1,3,4]{0,0,1,2,1,1,0,0,5,5,6,6}, $1[1,2,3]{1,2,3,3,2,1},"
        " $1[]{9}, $1[]{0.25})",
        "i64[1,2,3]{2,1,-1,0,2,-1}");
  t.Add("thresholds",
        "suppress_boxes(f32[1,3,4]{0,0,1,2,1,1,0,0,5,5,6,6}, f32[1,1,3]{3,2,1},"
        " <f32[]{2},f32[]{0.5}|f32[]{9},f32[]{0.5},f32[]{1}>)",
        "i64[1,1,3]{0,1,-1}");
  t.Add("centers",
        "suppress_boxes(f32[2,2,4]{0,0,2,2,1,0,2,2,0,0,2,2,2,0,2,2}, f32[2,1,2]{1,1,1,1}, f32[]{9},"
        " f32[]{0}, center_point_box=true)",
        "i64[2,1,2]{0,-1,0,1}");
  t.Refuse("count", "suppress_boxes(f32[1,3,4], f32[1,1,2], f32[], f32[])", "differ, 3 vs 2");

  t.Add("floats", "bit_cast(f32[2]{1,-2}, to=i32)", "i32[2]{1065353216,-1073741824}");
  t.Add("scalar", "bit_cast(f16[]{1}, to=u16)", "u16[]{15360}");
  t.Refuse("size", "bit_cast(u8[2], to=<i16|bool>)", "u8 cannot be read as $1");
  t.Add("bits", "bitwise_and(<i8|u16|i64>[2]{12,5}, $1[]{6})", "$1[2]{4,4}");
  t.Add("bits", "bitwise_or(<i8|u16|i64>[2]{12,5}, $1[]{6})", "$1[2]{14,7}");
  t.Add("bits", "bitwise_xor(<i8|i64>[2]{12,-1}, $1[]{6})", "$1[2]{10,-7}");
  t.Add("out", "shift_left(i8[]{-3}, i8[5]{1,6,7,8,-1})", "i8[5]{-6,64,-128,0,0}");
  t.Add("wide", "shift_left(u64[]{1}, u64[2]{40,64})", "u64[2]{1099511627776,0}");
  t.Add("sign", "shift_right(<i8|i64>[2,1]{-5,5}, $1[3]{1,64,-1})", "$1[2,3]{-3,-1,-1,2,0,0}");
  t.Refuse("floats", "<bitwise_and|shift_left>(f32[2], f32[2])", "it needs integers");

  t.Add("met", "require(<f32|f16|i64>[2]{1,2}, <bool[]{1}|bool[2,1]{1,1}|bool[0]>, message=unmet)",
        "$1[2]{1,2}");
  t.Refuse("unmet", "require(f32[2], bool[3]{1,1,0}, message=too_long)", "too_long");
  t.Refuse("numbers", "require(f32[2], i64[], message=unmet)", "Cast it to bool");
}

}  // namespace weir::cases
