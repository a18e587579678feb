// Ops on sequences and optionals.

#include <utility>

#include "framework/tensor_values.h"
#include "operators/import/onnx/converter.h"
#include "operators/import/onnx/counted_loop.h"
#include "operators/import/onnx/rules.h"
#include "operators/import/onnx/sequences.h"
#include "platform/fail.h"

namespace weir::onnx_import {
namespace {

// The rule of an op whose result need not be a tensor.
Rule Giving(Bundle (*rule)(NodeContext&)) {
  return [rule](NodeContext& node) {
    node.SetOutput(0, rule(node));
    return std::string();
  };
}

Bundle Sequence(NodeContext& node) { return AsSequence(node, Unwrapped(node, node.bundle(0))); }

Term Position(NodeContext& node, size_t input) { return Flat(InputAs(node, input, DType::kI64)); }

// The place in a list, if the position is a constant in range. `spare` places follow the last.
std::optional<ptrdiff_t> FixedPlace(NodeContext& node, size_t input, const Bundle& sequence,
                                    int64_t spare = 0) {
  if (sequence.form != Bundle::Form::kList) return std::nullopt;
  int64_t place = -1;
  if (node.has_input(input)) {
    const Tensor& given = node.facts(input).constant;
    if (!given.defined() || given.size() != 1) return std::nullopt;
    place = ValuesAs<int64_t>(given)[0];
  }
  const int64_t length = std::ssize(sequence.parts);
  if (place < -length || place >= length + spare) return std::nullopt;
  return place < 0 ? place + length : place;
}

Bundle SequenceEmpty(NodeContext& node) { return ListOf({}, DTypeIn(node, "dtype", DType::kF32)); }

Bundle SequenceConstruct(NodeContext& node) { return ListOf(node.all_inputs(), node.dtype(0)); }

Bundle SequenceInsert(NodeContext& node) {
  Bundle sequence = Sequence(node);
  const Term item = Input(node, 1);
  if (!node.has_input(2)) return Appended(node, sequence, item);
  const std::optional<ptrdiff_t> place = FixedPlace(node, 2, sequence, 1);
  if (!place) return Inserted(node, sequence, Position(node, 2), item);
  sequence.parts.insert(sequence.parts.begin() + *place, item);
  return sequence;
}

Bundle SequenceErase(NodeContext& node) {
  Bundle sequence = Sequence(node);
  const std::optional<ptrdiff_t> place = FixedPlace(node, 1, sequence);
  if (!place)
    return Erased(node, sequence, node.has_input(1) ? Position(node, 1) : List(node, {-1}));
  sequence.parts.erase(sequence.parts.begin() + *place);
  return sequence;
}

std::string SequenceAt(NodeContext& node) {
  const Bundle sequence = Sequence(node);
  const std::optional<ptrdiff_t> place = FixedPlace(node, 1, sequence);
  if (place && node.has_input(1)) return sequence.parts[*place];
  return ItemAt(node, sequence, Position(node, 1));
}

Bundle SplitToSequence(NodeContext& node) {
  const Term x = Input(node, 0);
  const int64_t axis = node.integer("axis", 0);
  const bool keeps_axis = node.flag("keepdims", true);
  const Term size = Extent(x, axis);
  // The standard ignores keepdims beside a size, but PyTorch writes unbind with a size of 1.
  const Tensor fixed = node.has_input(1) ? node.facts(1).constant : Tensor();
  const bool is_one =
      fixed.defined() && fixed.shape().rank() == 0 && ValuesAs<double>(fixed)[0] == 1;
  if (!node.has_input(1) || is_one) return CutOf(x, axis, Filled(size, DType::kI64, 1), keeps_axis);
  // A scalar is the size of all parts but the last, and a vector lists the sizes.
  const Term split = InputAs(node, 1, DType::kI64);
  const Term is_listed = Count(ShapeOf(split)).Call("sign");
  const Term step = Max(Flat(split).Call("reduce_sum"), size.Number(1));
  const Term starts = Iota((size + step - 1) / step * (1 - is_listed)) * step;
  const Term listed = Slice(Flat(split), 0, List(node, {0}), Count(split) * is_listed);
  return CutOf(x, axis, Join({listed, Min(size - starts, Flat(split).Call("reduce_sum"))}), true);
}

std::string ConcatFromSequence(NodeContext& node) {
  return Concatenated(node, Sequence(node), node.integer("axis"), node.flag("new_axis", false));
}

std::string SequenceMap(NodeContext& node) {
  const Graph& body = node.graph("body");
  if (body.inputs.size() != node.input_count() || body.outputs.size() != node.output_count()) {
    Fail("whose inputs and outputs do not match its body's");
  }
  std::vector<Bundle> inputs = {Sequence(node)};
  for (size_t i = 1; i < node.input_count(); ++i) inputs.push_back(node.bundle(i));
  // If the lengths differ, a position is then out of range, and nothing is dropped quietly.
  Term trips = List(node, {0});
  for (Bundle& input : inputs) {
    if (input.form == Bundle::Form::kList) input = Packed(node, input);
    if (input.is_sequence()) trips = Max(trips, Length(node, input));
  }
  CountedLoop loop(node, trips, {});
  Names arguments;
  for (const Bundle& input : inputs) {
    arguments.push_back(input.is_sequence() ? ItemAt(node, input, Flat(loop.index())).name()
                                            : input.parts[0]);
  }
  node.Commit(loop.block());
  const Names results = node.converter().ConvertSubGraph(body, loop.block(), arguments);

  std::vector<Term> next;
  for (size_t i = 0; i < results.size(); ++i) {
    const DType dtype = ResultType(node, results[i], body.outputs[i].type).dtype;
    const Term elements = loop.AddState(Tensor(dtype, {0}));
    const Term table = loop.AddState(Tensor(DType::kI64, {0, kTableColumns}));
    const Bundle longer = Appended(node, PackedOf(elements, table), {node, results[i], dtype});
    next.insert(next.end(), {elements.Named(longer.parts[0]), table.Named(longer.parts[1])});
  }
  const std::vector<Term> last = loop.Finish(next);
  for (size_t i = 0; i < results.size(); ++i)
    node.SetOutput(i, PackedOf(last[2 * i], last[2 * i + 1]));
  return "";
}

Bundle Optional(NodeContext& node) {
  node.Ignore("type");
  Bundle value;
  if (node.has_input(0)) {
    value = node.bundle(0);
  } else {
    const Value& declared = node.declared("type");
    if (!declared.unsupported.empty()) Fail("of {}", declared.unsupported);
    if (declared.type.dtype == DType::kUnknown) Fail("whose type has no element type");
    // It has an element, as a step that writes none is skipped, and so would check nothing.
    value.parts = {node.Scalar(declared.type.dtype, 0)};
    if (declared.is_sequence) value = ListOf(value.parts, declared.type.dtype);
  }
  value.present = node.Scalar(DType::kBool, node.has_input(0) ? 1 : 0);
  return value;
}

std::string OptionalHasElement(NodeContext& node) {
  if (node.has_input(0) && node.bundle(0).is_optional()) return node.bundle(0).present;
  return node.Scalar(DType::kBool, node.has_input(0) ? 1 : 0);
}

std::string Identity(NodeContext& node) {
  const Bundle value = node.bundle(0);
  if (value.is_plain()) return node.Call(kIdentityOp, value.parts);
  node.SetOutput(0, value);
  return "";
}

}  // namespace

void AddSequenceRules(Rules& rules) {
  rules["ConcatFromSequence"] = ConcatFromSequence;
  rules["Identity"] = Identity;
  rules["Optional"] = Giving(Optional);
  rules["OptionalGetElement"] =
      Giving([](NodeContext& node) { return Unwrapped(node, node.bundle(0)); });
  rules["OptionalHasElement"] = OptionalHasElement;
  rules["SequenceAt"] = SequenceAt;
  rules["SequenceConstruct"] = Giving(SequenceConstruct);
  rules["SequenceEmpty"] = Giving(SequenceEmpty);
  rules["SequenceErase"] = Giving(SequenceErase);
  rules["SequenceInsert"] = Giving(SequenceInsert);
  rules["SequenceLength"] = [](NodeContext& node) {
    return AsScalar(Length(node, Sequence(node))).name();
  };
  rules["SequenceMap"] = SequenceMap;
  rules["SplitToSequence"] = Giving(SplitToSequence);
}

}  // namespace weir::onnx_import
