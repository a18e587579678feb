// Ops that make a tensor from attributes or sizes.

#include <algorithm>

#include "framework/tensor_values.h"
#include "operators/import/index_checks.h"
#include "operators/import/paddle/rules.h"
#include "platform/fail.h"
#include "platform/parse_number.h"
#include "platform/strings.h"

namespace weir::paddle_import {
namespace {

Tensor Converted(const Tensor& values, DType dtype, const Shape& shape) {
  return IsFloat(values.dtype()) ? TensorOf(dtype, shape, ValuesAs<double>(values))
                                 : TensorOf(dtype, shape, ValuesAs<int64_t>(values));
}

// The legacy `value` is only an f32, so the exact number comes as text.
Tensor FillValue(NodeContext& node, DType dtype) {
  const std::string text = node.text("str_value", "");
  node.Ignore("value");
  if (node.has_input("value") || text.empty()) {
    const Tensor value = node.has("value") ? node.value("value") : Tensor::Scalar(0.0);
    if (value.size() != 1) Fail("whose value is not one number");
    return Converted(value, dtype, {});
  }
  if (const auto integer = ParseNumber<int64_t>(text)) {
    return TensorOf<int64_t>(dtype, {}, {*integer});
  }
  const std::optional<double> real = ParseNumber<double>(text);
  if (!real) Fail("with the value {}", Quoted(text));
  return TensorOf<double>(dtype, {}, {*real});
}

std::string Fill(NodeContext& node, DType dtype, const std::string& shape) {
  if (node.has_input("value") && !node.is_fixed("value")) {
    node.Ignore("str_value");
    return node.Call("expand", {node.Number("value", dtype), shape});
  }
  return node.Call("constant_of_shape", {shape}, {{"value", FillValue(node, dtype)}});
}

Shape FixedShape(NodeContext& node) {
  const Ints sizes = node.integers("shape");
  if (sizes.size() > Shape::kMaxRank ||
      std::ranges::any_of(sizes, [](int64_t size) { return size < 0; })) {
    Fail("with a negative size or too many axes");
  }
  return Shape(sizes);
}

// One number becomes a constant, since other ops may take it as a setting.
std::string Full(NodeContext& node) {
  const DType dtype = node.dtype("dtype", DType::kF32);
  if (node.is_fixed("shape") && (!node.has_input("value") || node.is_fixed("value"))) {
    const Shape shape = FixedShape(node);
    if (std::ranges::all_of(shape, [](int64_t size) { return size == 1; })) {
      return node.Constant(FillValue(node, dtype).Reshaped(shape));
    }
  }
  return Fill(node, dtype, node.List("shape"));
}

std::string AssignValue(NodeContext& node) {
  node.Ignore("Target");
  return node.Constant(ListedValues(node, node.dtype("dtype", DType::kF32)));
}

std::string Range(NodeContext& node) {
  const DType dtype = node.dtype("dtype", node.term("Start").dtype());
  return node.Call("range", {node.Number("Start", dtype), node.Number("End", dtype),
                             node.Number("Step", dtype)});
}

std::string FullForBatch(NodeContext& node) {
  const Ints sizes = node.integers("shape");
  const int64_t axis = AxisWithin(node.integer("output_dim_idx", 0), std::ssize(sizes));
  const Term shape = Join({node.Longs({sizes.begin(), sizes.begin() + axis}),
                           Extent(node.term("X"), node.integer("input_dim_idx", 0)),
                           node.Longs({sizes.begin() + axis + 1, sizes.end()})});
  return Fill(node, node.dtype("dtype", DType::kF32), shape);
}

std::string Linspace(NodeContext& node) {
  const auto number = [&](const char* key) { return AsScalar(node.As(key, DType::kF64)); };
  const Term start = number("Start");
  const Term gaps = Max(number("Num") - 1, start.Number(1));
  const Term steps = Cast(Iota(node.As("Num", DType::kI64)), DType::kF64);
  return Cast(start + (number("Stop") - start) * steps / gaps, node.dtype("dtype", DType::kF32));
}

std::string Eye(NodeContext& node) {
  const Term rows(node, node.Number("num_rows", DType::kI64), DType::kI64);
  const Term columns = rows.Named(node.Number("num_columns", DType::kI64, -1));
  const std::string diagonal =
      Equal(Unsqueeze(Iota(rows), {1}), Iota(Select(columns < 0, rows, columns)));
  return node.Cast(diagonal, node.dtype("dtype", DType::kF32));
}

std::string OneHot(NodeContext& node) {
  const Term depth(node, node.Number("depth", DType::kI64), DType::kI64);
  const Term classes = depth.Number(0).Call("range", {depth, depth.Number(1)});
  Term hot = node.As("X", DType::kI64);
  if (!node.flag("allow_out_of_range", false)) {
    hot = Below(hot, depth, "a class is out of range. Check the feeds that the classes come from.");
  }
  const std::string column = Unsqueeze(hot, {-1});
  return node.Cast(classes.Call("equal", {column}), node.dtype("dtype", DType::kF32));
}

Names Meshgrid(NodeContext& node) {
  const Names& vectors = node.inputs("X");
  if (vectors.size() > Shape::kMaxRank) Fail("with {} inputs", vectors.size());
  Names sizes;
  for (const std::string& vector : vectors) sizes.push_back(node.Sizes(vector));
  const std::string shape = node.Join(sizes);
  Names grids;
  for (size_t axis = 0; axis < vectors.size(); ++axis) {
    Ints along(vectors.size(), 1);
    along[axis] = -1;
    grids.push_back(
        node.Call("expand", {node.Call("reshape", {vectors[axis], node.Longs(along)}), shape}));
  }
  return grids;
}

}  // namespace

Tensor ListedValues(NodeContext& node, DType dtype) {
  Tensor values = IntsTensor({});
  for (const char* key : kValueLists) {
    if (node.has(key) && node.value(key).size() > 0) values = node.value(key);
  }
  const Shape shape = FixedShape(node);
  if (shape.element_count() != values.size()) Fail("whose values do not fill its shape");
  return Converted(values, dtype, shape);
}

void AddSourceRules(Rules& rules) {
  rules.Add("fill_constant ShapeTensor=shape ShapeTensorList=shape ValueTensor=value", "full",
            Full);
  rules.Add("", "full_with_tensor value shape", Full);
  rules.Add("fill_any_like", "full_like X value", [](NodeContext& node) {
    const Term like = node.term("X");
    return Fill(node, node.dtype("dtype", like.dtype()), node.Sizes(like));
  });
  rules.Add("", "full_int_array", [](NodeContext& node) {
    const Tensor values = node.value("value");
    return node.Constant(Converted(values, node.dtype("dtype", DType::kI64), {values.size()}));
  });
  rules.Add("assign_value", "assign_value Target", AssignValue);
  rules.Add("range", "arange Start End Step", Range);
  rules.Add("fill_constant_batch_size_like Input=X", "full_batch_size_like X", FullForBatch);
  rules.Add("linspace", "linspace Start Stop Num", Linspace);
  rules.Add("eye", "eye num_rows num_columns", Eye);
  rules.Add("one_hot_v2 depth_tensor=depth", "one_hot X depth", OneHot);
  rules.AddMany("meshgrid", "meshgrid X", Meshgrid);
  rules.Add("shape Input=X", "shape X",
            [](NodeContext& node) { return node.Cast(node.Sizes(node.input("X")), DType::kI32); });
  rules.Add("", "shape64 X", [](NodeContext& node) { return node.Sizes(node.input("X")); });
  rules.Add("size Input=X", "numel X", [](NodeContext& node) {
    return node.AsDeclared(node.Call("size", {node.input("X")}), 0);
  });
}

}  // namespace weir::paddle_import
