// Tensor arrays, which Python lists in loops become. An array is the stack of its items, so all
// must have one shape. Until it has an item, its own shape is [0].

#include "operators/import/paddle/rules.h"

namespace weir::paddle_import {
namespace {

Term Index(NodeContext& node) { return AsScalar(node.As("I", DType::kI64)); }

// Writing beyond the end fills the gap with zeros.
std::string Write(NodeContext& node) {
  const Term item = node.term("X");
  const Term array = node.As("Array", item.dtype());
  const Term sizes = Join({ShapeOf(array), ShapeOf(item)});
  const Term items =
      Reshape(array, {Slice(sizes, 0, node.Longs({0}), node.Longs({node.rank("X") + 1}))});
  const Term missing = (Index(node) + 1 - Extent(items, 0)).Call("relu");
  const Term room = Filled(Join({missing, ShapeOf(item)}), item.dtype(), 0);
  return Scatter(Join({items, room}), Index(node), item);
}

std::string ToTensor(NodeContext& node) {
  const Term array = node.term("X");
  const bool stacks = node.flag("use_stack", false);
  const int64_t declared = std::ssize(node.declared_dims().value_or(Dims{}));
  const int64_t rank = node.type("X").dims ? node.rank("X") : declared + (stacks ? 0 : 1);
  const int64_t axis = AxisWithin(node.integer("axis", 0), stacks ? rank : rank - 1);
  Ints order = AxesFrom(1, rank);
  order.insert(order.begin() + axis, 0);
  const Term stack = Transpose(array, order);
  if (stacks) return stack;
  return Reshape(stack, {ShapeOf(stack, 0, axis), Extent(stack, axis) * Extent(stack, axis + 1),
                         ShapeOf(stack, axis + 2)});
}

}  // namespace

void AddArrayRules(Rules& rules) {
  rules.Add("create_array", "create_array", [](NodeContext& node) {
    return node.Constant(Tensor(node.dtype("dtype", DType::kF32), {0}));
  });
  rules.Add("write_to_array", "array_write Array X I", Write);
  const WriteOne read = [](NodeContext& node) { return Gather(node.term("X"), Index(node)); };
  rules.Add("read_from_array", "array_read X I", read);
  rules.Add("", "slice_array_dense X I", read);
  rules.Add("lod_array_length", "array_length X", [](NodeContext& node) {
    const Term length = Extent(node.term("X"), 0);
    return node.declared_dims() == Dims{} ? AsScalar(length) : length;
  });
  rules.Add("tensor_array_to_tensor", "array_to_tensor X", ToTensor);
}

}  // namespace weir::paddle_import
