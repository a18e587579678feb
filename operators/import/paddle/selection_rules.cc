// Ops that sort, search and scatter.

#include <map>

#include "operators/import/paddle/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {
namespace {

std::string Best(NodeContext& node, const std::string& count, bool largest) {
  const int64_t axis = node.integer("axis", -1);
  const Term x = node.term("X");
  const Term indices = x.Call("top_k_indices", {count}, {{"axis", axis}, {"largest", largest}});
  node.SetOutputs("Indices", 1, {indices.name()});
  return x.Call("gather_elements", {indices}, {{"axis", axis}});
}

// The results are always sorted, and equal elements keep their order.
std::string TopK(NodeContext& node) {
  node.Ignore("sorted");
  return Best(node, node.List("k"), node.flag("largest", true));
}

std::string Argsort(NodeContext& node) {
  node.Ignore("stable");
  const Term all = Extent(node.term("X"), node.integer("axis", -1));
  return Best(node, all, node.flag("descending", false));
}

// One column for each axis.
Term NonZero(NodeContext& node, const Term& mask, int64_t rank) {
  Term rest = Unsqueeze(TruePositions(node, mask), {1});
  std::vector<Term> columns;
  for (int64_t axis = rank - 1; axis > 0; --axis) {
    const Term size = Max(Extent(mask, axis), rest.Number(1));
    columns.insert(columns.begin(), rest.Call("mod", {size}));
    rest = rest / size;
  }
  columns.insert(columns.begin(), rest);
  return Join(columns, 1);
}

std::string MaskedSelect(NodeContext& node) {
  const Term x = node.term("X").Call("expand", {ShapeOf(node.term("Mask"))});
  return Gather(Flat(x), TruePositions(node, node.term("Mask").Call("expand", {ShapeOf(x)})));
}

// Without `overwrite`, the updates of a row are summed, and still replace it.
std::string ScatterRows(NodeContext& node) {
  const Term x = node.term("X");
  const Term rows = Flat(node.term("Ids"));
  const Term updates = Gather(node.term("Updates"), Iota(Count(rows)));
  if (node.flag("overwrite", true)) return Scatter(x, rows, updates);
  return Scatter(Scatter(x, rows, Filled(ShapeOf(updates), x.dtype(), 0)), rows, updates, "add");
}

std::string PutAlongAxis(NodeContext& node) {
  const std::map<std::string, std::string> reductions = {{"assign", "none"}, {"add", "add"},
                                                         {"mul", "mul"},     {"multiply", "mul"},
                                                         {"amax", "max"},    {"amin", "min"}};
  const auto reduction = reductions.find(node.text("reduce", "assign"));
  if (reduction == reductions.end()) Fail("with reduce = {}", Quoted(node.text("reduce", "")));
  if (!node.flag("include_self", true)) Fail("without include_self");
  const Term x = node.term("X");
  const Term index = node.term("Index");
  const Term places =
      Positions(x).Call("gather_elements", {index}, {{"axis", node.integer("axis")}});
  const Term corner = node.Longs(Ints(node.rank("X"), 0));
  const Term values = node.term("Value").Call("slice", {corner, ShapeOf(index)});
  return Reshape(Scatter(Flat(x), places, values, reduction->second), {ShapeOf(x)});
}

// Each index is a tensor of integers for one axis, or one mask stands for several.
std::string IndexPut(NodeContext& node) {
  const Term x = node.term("X");
  const std::vector<Term> indices = node.terms("indices");
  Term like = node.Longs({}).Number(0);
  std::vector<Term> columns;
  if (indices.size() == 1 && indices[0].dtype() == DType::kBool) {
    columns = {NonZero(node, indices[0], node.rank("indices"))};
  } else {
    for (const Term& index : indices) like = like.Call("expand", {ShapeOf(index)});
    for (const Term& index : indices) {
      if (index.dtype() == DType::kBool) Fail("with a mask beside other indices");
      columns.push_back(Unsqueeze(Cast(index, DType::kI64) + like, {-1}));
    }
  }
  const Term places = Join(columns, -1);
  const Term values =
      node.As("value", x.dtype()).Call("expand", {ShapeOf(x.Call("gather_nd", {places}))});
  return x.Call("scatter_nd", {places, values},
                {{"reduction", node.flag("accumulate", false) ? "add" : "none"}});
}

}  // namespace

void AddSelectionRules(Rules& rules) {
  rules.Add("top_k K=k", "", TopK);
  rules.Add("top_k_v2 K=k", "topk X k", TopK);
  rules.Add("argsort", "argsort X", Argsort);
  rules.Add("where_index Condition=X", "nonzero X", [](NodeContext& node) {
    return NonZero(node, node.As("X", DType::kBool), node.rank("X"));
  });
  rules.Add("masked_select", "masked_select X Mask", MaskedSelect);
  rules.Add("scatter", "scatter X Ids Updates", ScatterRows);
  rules.Add("scatter_nd_add", "scatter_nd_add X Index Updates", [](NodeContext& node) {
    return node.term("X").Call("scatter_nd", {node.input("Index"), node.input("Updates")},
                               {{"reduction", "add"}});
  });
  rules.Add("put_along_axis Input=X Axis=axis Reduce=reduce Include_self=include_self",
            "put_along_axis X Index Value", PutAlongAxis);
  rules.Add("index_put x=X", "index_put X indices value", IndexPut);
}

}  // namespace weir::paddle_import
