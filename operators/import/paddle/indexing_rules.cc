// Ops that pick or replace elements by position.

#include <algorithm>
#include <limits>

#include "operators/import/paddle/rules.h"
#include "platform/fail.h"

namespace weir::paddle_import {
namespace {

constexpr int64_t kPastTheEnd = std::numeric_limits<int64_t>::max();

// An index i is saved as the range from i to i + 1, which for -1 would end at 0. Going backwards,
// Paddle 2 takes -1 for the place before the first.
std::string Ends(NodeContext& node, const Ints& axes, const Ints& indexed) {
  const bool is_old = node.is_legacy() && node.has("steps") && node.is_fixed("steps");
  const Ints steps = is_old ? node.integers("steps") : Ints(axes.size(), 1);
  if (steps.size() != axes.size()) Fail("whose bounds do not match its axes");
  Ints for_zero;
  Ints for_last;
  for (size_t i = 0; i < axes.size(); ++i) {
    for_zero.push_back(std::ranges::count(indexed, axes[i]) > 0 ? kPastTheEnd : 0);
    for_last.push_back(steps[i] < 0 ? -kPastTheEnd : -1);
  }
  if (!node.is_fixed("ends")) {
    Term ends(node, node.List("ends"), DType::kI64);
    if (!indexed.empty()) ends = Select(Equal(ends, ends.Number(0)), node.Longs(for_zero), ends);
    return is_old ? Select(Equal(ends, ends.Number(-1)), node.Longs(for_last), ends) : ends;
  }
  Ints ends = node.integers("ends");
  if (ends.size() != axes.size()) Fail("whose bounds do not match its axes");
  for (size_t i = 0; i < ends.size(); ++i) {
    if (ends[i] == 0) ends[i] = for_zero[i];
    if (ends[i] == -1) ends[i] = for_last[i];
  }
  return node.Longs(ends);
}

// Slices a tensor of X's shape, and drops the axes that were indexed.
std::string Sliced(NodeContext& node, const Term& whole) {
  const Ints axes = node.integers("axes");
  const Ints indexed = node.integers("decrease_axis", Ints{});
  for (const char* key : {"starts", "ends", "steps"}) node.Ignore(key);
  if (axes.empty()) return whole;
  Names bounds = {node.List("starts"), Ends(node, axes, indexed), node.Longs(axes)};
  if (node.has("steps")) bounds.push_back(node.List("steps"));
  const Term part = whole.Call("slice", bounds);
  return indexed.empty() ? part : part.Call("squeeze", {node.Longs(indexed)});
}

std::string Slice(NodeContext& node) {
  const std::string part = Sliced(node, node.term("X"));
  const int64_t dropped = std::ssize(node.integers("decrease_axis", Ints{}));
  return dropped == 0 ? part : node.AsDeclared(part, node.rank("X") - dropped);
}

// Where the `None`s of an index end up. Paddle numbers them before it drops the indexed axes.
Ints AddedAxes(NodeContext& node) {
  Ints added = node.integers("none_axes", Ints{});
  const Ints listed = added;
  for (int64_t dropped : node.integers("decrease_axis", Ints{})) {
    for (size_t i = 0; i < listed.size(); ++i) {
      if (listed[i] <= dropped) {
        ++dropped;
      } else {
        --added[i];
      }
    }
  }
  return added;
}

// Slices the elements' numbers, and scatters the value to those.
std::string SetValue(NodeContext& node) {
  const Term x = node.term("X");
  node.Ignore("dtype");
  std::string value;
  if (node.has_input("Value")) {
    value = node.As("Value", x.dtype());
    node.Ignore("shape");
    for (const char* key : kValueLists) node.Ignore(key);
  } else {
    value = node.Constant(ListedValues(node, x.dtype()));
  }
  const Term count(node, x.Call("size"), DType::kI64);
  const Term numbers = count.Number(0).Call("range", {count, count.Number(1)});
  const Attributes exactly = {{"allowzero", true}};
  Term chosen = count.Named(Sliced(node, numbers.Call("reshape", {node.Sizes(x)}, exactly)));
  if (const Ints added = AddedAxes(node); !added.empty()) chosen = Unsqueeze(chosen, added);
  const std::string flat = node.Longs({-1});
  const std::string updates =
      node.Call("reshape", {node.Call("expand", {value, node.Sizes(chosen)}), flat});
  const Term indices = chosen.Call("reshape", {node.Longs({-1, 1})});
  return x.Call("reshape", {flat})
      .Call("scatter_nd", {indices, updates})
      .Call("reshape", {node.Sizes(x)}, exactly);
}

std::string Flip(NodeContext& node) {
  const Ints axes = node.integers("axis");
  const std::string backwards = node.Longs(Ints(axes.size(), -1));
  return node.term("X").Call("slice", {backwards, node.Longs(Ints(axes.size(), -kPastTheEnd)),
                                       node.Longs(axes), backwards});
}

std::string Roll(NodeContext& node) {
  const bool is_flat = node.integers("axis", Ints{}).empty();
  const Ints axes = is_flat ? Ints{0} : node.integers("axis");
  if (node.length("shifts") != std::ssize(axes)) Fail("whose shifts do not match its axes");
  const Term shifts(node, node.List("shifts"), DType::kI64);
  Term x = is_flat ? Flat(node.term("X")) : node.term("X");
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = is_flat ? 0 : AxisWithin(axes[i], node.rank("X"));
    const Term size = node.Sizes(x, axis, axis + 1);
    const Term cut = (-shifts.Call("gather", {node.Longs({i})}))
                         .Call("mod", {size.Call("max", {size.Number(1)})});
    const std::string along = node.Longs({axis});
    const Term head = x.Call("slice", {node.Longs({0}), cut, along});
    x = x.Call("slice", {cut, size, along}).Call("concat", {head}, {{"axis", axis}});
  }
  return is_flat ? Reshape(x, {ShapeOf(node.term("X"))}) : x;
}

// The first version of the op takes its ids as a column.
std::string Embedding(NodeContext& node) {
  for (const char* key : {"sparse", "is_sparse", "is_distributed", "remote_prefetch",
                          "grad_inplace", "trainer_id", "slot", "epmap", "height_sections",
                          "table_names", "entry", "entry_config", "table_class"}) {
    node.Ignore(key);
  }
  Term ids = node.term("Ids");
  if (node.node().type == "lookup_table") ids = ids.Call("squeeze", {node.Longs({-1})});
  const Term rows = node.term("W").Call("gather", {ids});
  const int64_t padding = node.integer("padding_idx", -1);
  if (padding == -1) return rows;
  const Term is_word = ids.Call("equal", {ids.Number(static_cast<double>(padding))}).Call("not");
  return rows.Where(is_word.Call("unsqueeze", {node.Longs({-1})}));
}

std::string Gather(NodeContext& node) {
  node.Ignore("overwrite");
  Term indices = node.term("Index");
  if (node.rank("Index") == 2) indices = indices.Call("squeeze", {node.Longs({1})});
  return node.Call("gather", {node.input("X"), indices}, {{"axis", node.integer("axis", 0)}});
}

std::string Triangle(NodeContext& node) {
  const bool lower = node.flag("lower", node.node().type != "triu");
  return node.Call("trilu", {node.input("X"), node.Number("diagonal", DType::kI64, 0)},
                   {{"upper", !lower}});
}

}  // namespace

void AddIndexingRules(Rules& rules) {
  const std::string bounds =
      " Input=X StartsTensor=starts StartsTensorList=starts EndsTensor=ends EndsTensorList=ends";
  rules.Add("slice" + bounds, "slice X starts ends", Slice);
  rules.Add("strided_slice" + bounds + " StridesTensor=steps StridesTensorList=steps strides=steps",
            "strided_slice X starts ends steps", Slice);
  rules.Add(
      "set_value" + bounds + " StepsTensorList=steps ValueTensor=Value decrease_axes=decrease_axis",
      "set_value X starts ends steps decrease_axes=decrease_axis", SetValue);
  rules.Add("", "set_value_with_tensor X Value starts ends steps decrease_axes=decrease_axis",
            SetValue);
  rules.Add("flip", "flip X", Flip);
  rules.Add("roll ShiftsTensor=shifts", "roll X shifts", Roll);
  rules.Add("lookup_table", "", Embedding);
  rules.Add("lookup_table_v2", "embedding Ids W", Embedding);
  rules.Add("gather Axis=axis", "gather X Index axis", Gather);
  rules.Add("index_select dim=axis", "index_select X Index", Gather);
  rules.Add("gather_nd", "gather_nd X Index", [](NodeContext& node) {
    return node.Call("gather_nd", {node.input("X"), node.input("Index")});
  });
  rules.Add("take_along_axis Input=X Axis=axis", "take_along_axis X Index", [](NodeContext& node) {
    return node.Call("gather_elements", {node.input("X"), node.input("Index")},
                     {{"axis", node.integer("axis")}});
  });
  rules.Add("index_sample", "index_sample X Index", [](NodeContext& node) {
    return node.Call("gather_elements", {node.input("X"), node.input("Index")}, {{"axis", 1}});
  });
  rules.Add("tril_triu", "tril X", Triangle);
  rules.Add("", "triu X", Triangle);
}

}  // namespace weir::paddle_import
