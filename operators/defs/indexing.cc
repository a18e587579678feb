// Ops that read or replace the elements which another tensor points at.

#include "framework/ir/infer.h"
#include "operators/defs/defs.h"
#include "operators/defs/gradients.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

// The elements that `gather` takes from a list of sizes, such as a shape.
std::optional<Dims> GatheredElements(const InferContext& c) {
  if (c.rank(0) != 1) return std::nullopt;
  const std::optional<Dims> table = c.elements(0);
  const std::optional<std::vector<int64_t>> indices = c.numbers(1);
  if (!table || !indices) return std::nullopt;
  Dims taken;
  for (const int64_t index : *indices) {
    if (index < -std::ssize(*table) || index >= std::ssize(*table)) return std::nullopt;
    taken.push_back((*table)[NormalizeAxis(index, table->size())]);
  }
  return taken;
}

void InferGather(InferContext& c) {
  c.RequireIndices(1);
  Dims dims = c.dims(0);
  const auto axis = static_cast<ptrdiff_t>(NormalizeAxis(c.integer("axis"), dims.size()));
  dims.insert(dims.erase(dims.begin() + axis), c.dims(1).begin(), c.dims(1).end());
  c.SetOutput(c.dtype(0), dims);
  c.SetOutputElements(GatheredElements(c));
}

void InferGatherElements(InferContext& c) {
  c.RequireIndices(1);
  c.RequireRank(1, c.rank(0), c.rank(0));
  const size_t gathered = NormalizeAxis(c.integer("axis"), c.rank(0));
  for (size_t axis = 0; axis < c.rank(0); ++axis) {
    const Dim& size = c.dims(0)[axis];
    if (axis != gathered && size.is_number() && c.dims(1)[axis].value() > size.value()) {
      Fail("the indices are longer than the table on axis {}. Shorten them.", axis);
    }
  }
  c.SetOutput(c.dtype(0), c.dims(1));
}

void InferGatherNd(InferContext& c) {
  c.RequireIndices(1);
  const Dims& table = c.dims(0);
  const Dims& indices = c.dims(1);
  const int64_t batch_axes = c.integer("batch_dims");
  if (batch_axes < 0 || batch_axes >= std::min(std::ssize(table), std::ssize(indices))) {
    Fail("batch_dims is {}. Use a number from 0 that is below both ranks.", batch_axes);
  }
  if (!indices.back().is_number()) return c.SetOutputOfUnknownRank(c.dtype(0));
  const int64_t depth = indices.back().value();
  if (depth < 1 || depth > std::ssize(table) - batch_axes) {
    Fail("each index has {} coordinates. Give it 1 to {}.", depth, std::ssize(table) - batch_axes);
  }
  for (int64_t axis = 0; axis < batch_axes; ++axis) {
    RequireEqual(table[axis], indices[axis], "the batch dimensions");
  }
  Dims dims(indices.begin(), indices.end() - 1);
  dims.insert(dims.end(), table.begin() + batch_axes + depth, table.end());
  c.SetOutput(c.dtype(0), dims);
}

void InferScatterNd(InferContext& c) {
  const std::string& reduction = c.text("reduction");
  const bool combines =
      reduction == "add" || reduction == "mul" || reduction == "max" || reduction == "min";
  if (reduction != "none" && (!combines || c.dtype(0) == DType::kBool)) {
    Fail("reduction is {}. Use none, or for numbers add, mul, max or min.", Quoted(reduction));
  }
  if (c.dtype(2) != c.dtype(0)) Fail("the updates' dtype is not the table's. Cast them.");
  c.RequireIndices(1);
  c.RequireRank(1, 1);
  const Dims& table = c.dims(0);
  const Dims& indices = c.dims(1);
  c.SetOutput(c.dtype(0), table);
  if (!indices.back().is_number()) return;
  const int64_t depth = indices.back().value();
  if (depth > std::ssize(table))
    Fail("each index has {} coordinates. Give it at most {}.", depth, table.size());
  Dims updates(indices.begin(), indices.end() - 1);
  updates.insert(updates.end(), table.begin() + depth, table.end());
  c.RequireRank(2, updates.size(), updates.size());
  for (size_t axis = 0; axis < updates.size(); ++axis) {
    RequireEqual(c.dims(2)[axis], updates[axis], "the sizes of the updates and of their places");
  }
}

}  // namespace

void AddIndexingOps(OpRegistry& ops) {
  ops.Add({.name = "scatter_nd",
           .inputs = {{"table"}, {"indices"}, {"updates"}},
           .attributes = {{"reduction", "none"}},
           .infer = InferScatterNd,
           .gradient = ScatterNdGradient});
  const std::vector<InputDef> inputs = {{.name = "table", .weight = true}, {"indices"}};
  ops.Add({.name = "gather",
           .inputs = inputs,
           .attributes = {{"axis", 0}},
           .infer = InferGather,
           .gradient = GatherGradient});
  ops.Add({.name = "gather_elements",
           .inputs = inputs,
           .attributes = {{"axis", 0}},
           .infer = InferGatherElements,
           .gradient = MovedElementsGradient});
  ops.Add({.name = "gather_nd",
           .inputs = inputs,
           .attributes = {{"batch_dims", 0}},
           .infer = InferGatherNd,
           .gradient = GatherGradient});
}

}  // namespace weir
