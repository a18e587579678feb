// Ops that find indices, or read or replace the elements which indices point at.

#include "framework/ir/infer.h"
#include "operators/defs/defs.h"
#include "operators/defs/dtype_attribute.h"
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

void RequireOneElement(const InferContext& c, size_t input) {
  RequireEqual(Product(c.dims(input)), 1,
               "the elements of " + c.def().input(input).name + " and one");
}

void InferTopKIndices(InferContext& c) {
  c.RequireIndices(1, 1);
  RequireOneElement(c, 1);
  Dims dims = c.dims(0);
  Dim& size = dims[NormalizeAxis(c.integer("axis"), dims.size())];
  const Dim k = c.elements(1).value_or(Dims(1))[0];
  if (k.is_number() && (k.value() < 0 || (size.is_number() && k.value() > size.value()))) {
    Fail("k is {}. Use a number from 0 to the size of the axis, {}.", k.value(), ToString(size));
  }
  size = k;
  c.SetOutput(DType::kI64, dims);
}

void InferSuppression(InferContext& c) {
  c.CommonFloatDType();
  c.RequireRank(0, 3, 3);
  c.RequireRank(1, 3, 3);
  RequireEqual(c.dims(0)[2], 4, "the numbers that give a box and four");
  RequireEqual(c.dims(0)[0], c.dims(1)[0], "the batch sizes");
  RequireEqual(c.dims(0)[1], c.dims(1)[2], "the numbers of boxes and of scores");
  for (size_t input = 2; input < c.input_count(); ++input) {
    if (c.has_input(input)) RequireOneElement(c, input);
  }
  c.SetOutput(DType::kI64, c.dims(1));
}

void InferBitCast(InferContext& c) {
  const DType to = DTypeAttribute(c, "to");
  // Only 0 and 1 are valid bools.
  if (SizeOf(to) != SizeOf(c.dtype(0)) || to == DType::kBool) {
    Fail("{} cannot be read as {}. Use numbers of the same size.", ToString(c.dtype(0)),
         ToString(to));
  }
  c.SetOutput(to, c.dims(0));
}

void InferRequire(InferContext& c) {
  if (c.dtype(1) != DType::kBool)
    Fail("the condition is {}. Cast it to bool.", ToString(c.dtype(1)));
  c.SetOutput(c.dtype(0), c.dims(0));
}

}  // namespace

void AddIndexingOps(OpRegistry& ops) {
  ops.Add({.name = "top_k_indices",
           .inputs = {{"x"}, {.name = "k", .decides_shape = true}},
           .attributes = {{"axis", -1}, {"largest", true}},
           .traits = {.zero_gradient = true},
           .infer = InferTopKIndices});
  ops.Add({.name = "suppress_boxes",
           .inputs = {{"boxes"},
                      {"scores"},
                      {"limit"},
                      {"iou_threshold"},
                      {.name = "score_threshold", .optional = true}},
           .attributes = {{"center_point_box", false}},
           .traits = {.zero_gradient = true},
           .infer = InferSuppression});
  ops.Add({.name = "bit_cast",
           .inputs = {{"x"}},
           .attributes = {{"to", "f32", true}},
           .traits = {.zero_gradient = true},
           .infer = InferBitCast});
  ops.Add({.name = "require",
           .inputs = {{"x"}, {"condition"}},
           .attributes = {{"message", "", true}},
           .infer = InferRequire,
           .gradient = [](GradContext& g) { g.Accumulate(0, g.output_grad()); }});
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
