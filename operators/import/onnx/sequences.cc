#include "operators/import/onnx/sequences.h"

#include <utility>

#include "operators/import/index_checks.h"
#include "operators/import/onnx/converter.h"
#include "platform/fail.h"

namespace weir::onnx_import {
namespace {

using enum Bundle::Form;

Term Data(NodeContext& node, const Bundle& sequence) {
  return {node, sequence.parts[0], sequence.dtype};
}

// The bounds of a cut, or the table of a packed sequence.
Term Index(NodeContext& node, const Bundle& sequence) {
  return {node, sequence.parts[1], DType::kI64};
}

Term Before(const Term& x, const Term& end) { return Slice(x, 0, List(x.emitter(), {0}), end); }

Term From(const Term& x, const Term& start) {
  return Slice(x, 0, start, List(x.emitter(), {INT64_MAX}));
}

Term Product(const Term& sizes) { return sizes.Call("reduce_prod"); }

Term RowFor(const Term& shape) {
  Emitter& e = shape.emitter();
  const Term padded = Join({Count(shape), shape, List(e, Integers(Shape::kMaxRank, 1))});
  return Unsqueeze(Before(padded, List(e, {kTableColumns})), {0});
}

Term ShapeIn(const Term& table, const Term& position) {
  const Term row = Flat(Gather(table, position));
  const Term one = List(table.emitter(), {1});
  return Slice(row, 0, one, Before(row, one) + 1);
}

// The number of elements in the items before a position.
Term OffsetOf(const Term& table, const Term& position) {
  Emitter& e = table.emitter();
  const Term sizes = Slice(Before(table, position), 1, List(e, {1}), List(e, {kTableColumns}));
  return Flat(sizes.Call("reduce_prod", {e.Ints({1})})).Call("reduce_sum");
}

// A position from 0 up to, but not including, `end`. A negative one counts back from `length`.
Term InRange(const Term& position, const Term& length, const Term& end, const char* message) {
  return Below(position + length.Where(position < 0), end, message);
}

Term ValidPosition(const Term& position, const Term& length, const Term& end) {
  return InRange(position, length, end,
                 "the position is outside the sequence. Check the feeds that it comes from.");
}

Term ValidAxis(int64_t axis, const Term& rank) {
  return InRange(List(rank.emitter(), {axis}), rank, rank,
                 "the sequence's items have no such axis. Check the shapes of the feeds.");
}

Term BoundsOf(const Term& sizes) {
  return Join({List(sizes.emitter(), {0}), sizes.Call("cumsum", {sizes.Number(0)})});
}

Term SizesBetween(const Term& bounds) {
  Emitter& e = bounds.emitter();
  return From(bounds, List(e, {1})) - Before(bounds, List(e, {-1}));
}

// Items of the shapes [outer, size, inner] are packed, as rows of `inner` elements. This gives the
// packed row for each row of their concatenation along the middle axis.
Term PackedRows(const Term& outer, const Term& bounds) {
  Emitter& e = bounds.emitter();
  const Term ends = From(bounds, List(e, {1}));
  const Term total = From(bounds, List(e, {-1}));
  const Term ended = Scatter(Filled(total + 1, DType::kI64, 0), ends, ends * 0 + 1, "add");
  const Term owners = Before(ended.Call("cumsum", {ended.Number(0)}), total);
  return Flat(Gather(bounds, owners) * (outer - 1) + Iota(total) +
              Unsqueeze(Iota(outer), {1}) * Gather(SizesBetween(bounds), owners));
}

Bundle PackedCut(NodeContext& node, const Bundle& cut) {
  const Term whole = Data(node, cut);
  const Term bounds = Index(node, cut);
  const Term shape = ShapeOf(whole);
  const Term axis = ValidAxis(cut.axis, Count(shape));
  const Term before = Before(shape, axis);
  const Term after = From(shape, axis + 1);
  const Term order = PackedRows(Product(before), bounds);
  const Term rows = Reshape(whole, {Count(order), Product(after)});
  const Term sizes = Unsqueeze(SizesBetween(bounds), {1});
  const Term table = cut.keeps_axis ? Select(Equal(Iota(List(node, {kTableColumns})), axis + 1),
                                             sizes, RowFor(shape))
                                    : RowFor(Join({before, after})) + sizes * 0;
  return PackedOf(Flat(Scatter(rows, order, rows)), table);
}

Bundle PackedList(NodeContext& node, const Bundle& list) {
  if (list.parts.empty()) {
    return PackedOf(Filled(List(node, {0}), list.dtype, 0),
                    Filled(List(node, {0, kTableColumns}), DType::kI64, 0));
  }
  std::vector<Term> elements;
  std::vector<Term> rows;
  for (const std::string& name : list.parts) {
    const Term item(node, name, list.dtype);
    elements.push_back(Flat(item));
    rows.push_back(RowFor(ShapeOf(item)));
  }
  return PackedOf(Join(elements), Join(rows));
}

// Puts the items of `middle` in the place of those from `start` up to `end`.
Bundle Spliced(NodeContext& node, const Bundle& sequence, const Term& start, const Term& end,
               Names middle) {
  const Bundle old = Packed(node, sequence);
  const Bundle added = Packed(node, ListOf(std::move(middle), old.dtype));
  const Term table = Index(node, old);
  const Term elements = Data(node, old);
  return PackedOf(Join({Before(elements, OffsetOf(table, start)), Data(node, added),
                        From(elements, OffsetOf(table, end))}),
                  Join({Before(table, start), Index(node, added), From(table, end)}));
}

}  // namespace

Bundle ListOf(Names items, DType dtype) { return {kList, std::move(items), dtype}; }

Bundle CutOf(const Term& whole, int64_t axis, const Term& sizes, bool keeps_axis) {
  const std::string fits =
      whole.emitter().Call("and", {Equal(sizes.Call("reduce_sum"), Extent(whole, axis)),
                                   Join({sizes, List(whole.emitter(), {0})}) > -1});
  const Term bounds =
      Require(BoundsOf(sizes), fits,
              "the sizes of the parts are negative, or do not add up to that of the axis. Check "
              "the shapes of the feeds.");
  return {kCut, {whole.name(), bounds.name()}, whole.dtype(), axis, keeps_axis};
}

Bundle PackedOf(const Term& elements, const Term& table) {
  return {kPacked, {elements.name(), table.name()}, elements.dtype()};
}

Bundle AsSequence(NodeContext& node, const Bundle& value) {
  if (value.is_sequence()) return value;
  // The likely cause is a node that was refused already, and this one is not to blame for that.
  if (!node.converter().has_refusals()) Fail("with a tensor in the place of a sequence");
  return ListOf({}, DType::kF32);
}

Bundle Packed(NodeContext& node, const Bundle& sequence) {
  if (sequence.form == kPacked) return sequence;
  return sequence.form == kCut ? PackedCut(node, sequence) : PackedList(node, sequence);
}

Term Length(NodeContext& node, const Bundle& sequence) {
  if (sequence.form == kList) return List(node, {std::ssize(sequence.parts)});
  const Term entries = ShapeOf(Index(node, sequence), 0, 1);
  return sequence.form == kCut ? entries - 1 : entries;
}

Term ItemAt(NodeContext& node, const Bundle& sequence, const Term& position) {
  if (sequence.form == kList) return ItemAt(node, Packed(node, sequence), position);
  const Term length = Length(node, sequence);
  const Term at = ValidPosition(position, length, length);
  const Term data = Data(node, sequence);
  const Term index = Index(node, sequence);
  if (sequence.form == kCut) {
    const Term slice = Slice(data, sequence.axis, Gather(index, at), Gather(index, at + 1));
    return sequence.keeps_axis ? slice : slice.Call("squeeze", {node.Ints({sequence.axis})});
  }
  // A gather, unlike a slice, needs no new binding for each position.
  const Term shape = ShapeIn(index, at);
  return Reshape(Gather(data, Iota(Product(shape)) + OffsetOf(index, at)), {shape});
}

Bundle Appended(NodeContext& node, const Bundle& sequence, const Term& item) {
  if (sequence.form == kList) {
    Bundle longer = sequence;
    longer.parts.push_back(item);
    return longer;
  }
  const Bundle old = Packed(node, sequence);
  return PackedOf(Join({Data(node, old), Flat(item)}),
                  Join({Index(node, old), RowFor(ShapeOf(item))}));
}

Bundle Inserted(NodeContext& node, const Bundle& sequence, const Term& position, const Term& item) {
  const Term length = Length(node, sequence);
  const Term at = ValidPosition(position, length, length + 1);
  return Spliced(node, sequence, at, at, {item.name()});
}

Bundle Erased(NodeContext& node, const Bundle& sequence, const Term& position) {
  const Term length = Length(node, sequence);
  const Term at = ValidPosition(position, length, length);
  return Spliced(node, sequence, at, at + 1, {});
}

Term Concatenated(NodeContext& node, const Bundle& sequence, int64_t axis, bool new_axis) {
  if (sequence.form == kList && !sequence.parts.empty()) {
    Names items = sequence.parts;
    for (std::string& item : items) {
      if (new_axis) item = node.Call("unsqueeze", {item, node.Ints({axis})});
    }
    return {node, node.Call("concat", items, {{"axis", axis}}), sequence.dtype};
  }
  const Bundle packed = Packed(node, sequence);
  const Term table = Index(node, packed);
  const Term length = Length(node, packed);
  const Term first = Require(List(node, {0}), length > 0,
                             "the sequence is empty. Check the feeds that its length comes from.");
  const Term shape = ShapeIn(table, first);
  const Term joined = ValidAxis(axis, Count(shape) + (new_axis ? 1 : 0));
  std::string agrees = Equal(table, Gather(table, first));
  if (!new_axis) {
    agrees = node.Call("or", {agrees, Equal(Iota(List(node, {kTableColumns})), joined + 1)});
  }
  const Term sizes = Require(
      new_axis ? Filled(length, DType::kI64, 1) : Flat(Gather(table, joined + 1, 1)), agrees,
      "the shapes of the sequence's items do not fit together. Check those of the feeds.");
  const Term before = Before(shape, joined);
  const Term after = From(shape, new_axis ? joined : joined + 1);
  const Term order = PackedRows(Product(before), BoundsOf(sizes));
  const Term rows = Reshape(Data(node, packed), {Count(order), Product(after)});
  return Reshape(Gather(rows, order), {before, sizes.Call("reduce_sum"), after});
}

Bundle Unwrapped(NodeContext& node, const Bundle& value) {
  if (!value.is_optional()) return value;
  Bundle content = value.is_sequence() ? Packed(node, value) : value;
  content.present.clear();
  for (std::string& part : content.parts) {
    part = Require({node, part, DType::kUnknown}, value.present,
                   "the optional is empty. Test it with OptionalHasElement first.");
  }
  return content;
}

Bundle Portable(NodeContext& node, const Bundle& value, bool as_sequence, bool as_optional) {
  Bundle portable = as_optional ? value : Unwrapped(node, value);
  if (as_sequence) {
    portable = Packed(node, AsSequence(node, portable));
  } else if (value.is_sequence()) {
    if (!node.converter().has_refusals()) Fail("with a sequence in the place of a tensor");
    portable = {.parts = {node.Scalar(DType::kF32, 0)}};
  }
  if (as_optional) {
    portable.present = value.is_optional() ? value.present : node.Scalar(DType::kBool, 1);
  }
  return portable;
}

std::vector<std::string*> VariablesOf(Bundle& value) {
  std::vector<std::string*> variables;
  variables.reserve(value.parts.size() + 1);
  for (std::string& part : value.parts) variables.push_back(&part);
  if (value.is_optional()) variables.push_back(&value.present);
  return variables;
}

}  // namespace weir::onnx_import
