#include "operators/import/paddle/node_context.h"

#include <algorithm>
#include <cmath>

#include "framework/ir/op_def.h"
#include "framework/tensor_values.h"
#include "operators/import/final_names.h"
#include "operators/import/paddle/converter.h"
#include "operators/import/paddle/idle_attributes.h"
#include "operators/import/paddle/read.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {

NodeContext::NodeContext(Converter& converter, const Node& node, const Op& origin, int block)
    : Emitter(origin, converter.names()),
      converter_(converter),
      node_(node),
      origin_(origin),
      block_(block),
      attributes_(node.attributes) {}

bool NodeContext::is_legacy() const {
  return converter_.source().format == PaddleFormat::kProtobuf;
}

void NodeContext::Respell(const Spellings& spellings) {
  const auto move_all = [&](auto& from) {
    std::remove_reference_t<decltype(from)> moved;
    for (const auto& [spelling, key] : spellings) {
      if (auto entry = from.extract(spelling)) moved.emplace(key, std::move(entry.mapped()));
    }
    moved.merge(from);
    from = std::move(moved);
  };
  move_all(inputs_);
  move_all(attributes_);
}

const Names& NodeContext::inputs(std::string_view key) {
  const auto found = inputs_.find(key);
  if (found == inputs_.end() || found->second.empty()) Fail("without its input {}", key);
  used_.emplace(key);
  return found->second;
}

std::string NodeContext::input(std::string_view key) {
  const Names& variables = inputs(key);
  if (variables.size() > 1) Fail("with a list as its input {}", key);
  return variables[0];
}

TensorType NodeContext::type(std::string_view key) { return converter_.TypeOf(inputs(key)[0]); }

Term NodeContext::term(std::string_view key) {
  const DType dtype = type(key).dtype;
  if (dtype == DType::kUnknown) Fail("where the dtype of its input {} is not evident", key);
  return {*this, input(key), dtype};
}

std::vector<Term> NodeContext::terms(std::string_view key) {
  std::vector<Term> all;
  for (const std::string& variable : inputs(key)) {
    all.emplace_back(*this, variable, converter_.TypeOf(variable).dtype);
  }
  return all;
}

int64_t NodeContext::rank(std::string_view key) {
  const std::optional<int64_t> known = RankOf(inputs(key)[0]);
  if (!known) Fail("where the rank of its input {} is not evident", key);
  return *known;
}

std::optional<int64_t> NodeContext::RankOf(const std::string& input) {
  const std::optional<Dims> dims = converter_.TypeOf(input).dims;
  if (!dims) return std::nullopt;
  return std::ssize(*dims);
}

Term NodeContext::As(std::string_view key, DType dtype) {
  return formula::Cast({*this, input(key), type(key).dtype}, dtype);
}

Tensor NodeContext::FixedValue(std::string_view key) {
  if (!has_input(key)) {
    const auto found = attributes_.find(key);
    if (found == attributes_.end()) return {};
    const Tensor* numbers = std::get_if<Tensor>(&found->second.value());
    if (numbers == nullptr) Fail("whose attribute {} holds no numbers", Quoted(key));
    return *numbers;
  }
  const Names& variables = inputs(key);
  if (variables.size() == 1) return converter_.ConstantOf(variables[0]);
  Ints joined;
  for (const std::string& variable : variables) {
    const Tensor part = converter_.ConstantOf(variable);
    if (!part.defined() || part.size() != 1 || !IsInteger(part.dtype())) return {};
    joined.push_back(ValuesAs<int64_t>(part)[0]);
  }
  return IntsTensor(joined);
}

Tensor NodeContext::value(std::string_view key) {
  if (!has(key)) Fail("without the attribute {}", Quoted(key));
  used_.emplace(key);
  Tensor fixed = FixedValue(key);
  if (!fixed.defined()) Fail("whose {} is computed", Quoted(key));
  return fixed;
}

int64_t NodeContext::integer(std::string_view key, std::optional<int64_t> fallback) {
  if (fallback && !has(key)) return *fallback;
  const Ints values = integers(key);
  if (values.size() != 1) Fail("whose {} is not one number", Quoted(key));
  return values[0];
}

double NodeContext::number(std::string_view key, std::optional<double> fallback) {
  if (fallback && !has(key)) return *fallback;
  const std::vector<double> values = ValuesAs<double>(value(key));
  if (values.size() != 1) Fail("whose {} is not one number", Quoted(key));
  return values[0];
}

Ints NodeContext::integers(std::string_view key, std::optional<Ints> fallback) {
  if (fallback && !has(key)) return *fallback;
  const Tensor numbers = value(key);
  for (const double number : ValuesAs<double>(numbers)) {
    if (number != std::trunc(number)) Fail("with a fraction as {}", Quoted(key));
  }
  return ValuesAs<int64_t>(numbers);
}

std::string NodeContext::text(std::string_view key, const std::string& fallback) {
  const auto found = attributes_.find(key);
  if (found == attributes_.end()) return fallback;
  used_.emplace(key);
  const std::string* text = std::get_if<std::string>(&found->second.value());
  if (text == nullptr) Fail("whose attribute {} is no text", Quoted(key));
  return *text;
}

DType NodeContext::dtype(std::string_view key, DType fallback) {
  const std::string name = is_legacy() ? std::to_string(integer(key, -1)) : text(key, "Undefined");
  if (name == "-1" || name.starts_with("Undefined")) return fallback;
  const DType dtype = is_legacy() ? DTypeOfCode(integer(key)) : DTypeOfName(name);
  if (dtype == DType::kUnknown) Fail("with the dtype {}", Printable(name));
  return dtype;
}

std::string NodeContext::List(std::string_view key) {
  if (!has_input(key) || is_fixed(key)) return Longs(integers(key));
  Names parts;
  for (const std::string& variable : inputs(key)) {
    const TensorType type = converter_.TypeOf(variable);
    std::string part = type.dtype == DType::kI64 ? variable : Cast(variable, DType::kI64).name();
    if (!type.dims || type.dims->size() != 1) part = Call("reshape", {part, Longs({-1})});
    parts.push_back(part);
  }
  return parts.size() == 1 ? parts[0] : Join(parts);
}

int64_t NodeContext::length(std::string_view key) {
  if (!has_input(key) || is_fixed(key)) return value(key).size();
  if (inputs(key).size() > 1) return std::ssize(inputs(key));
  const std::optional<Shape> shape = type(key).shape();
  if (!shape) Fail("where the length of {} is not evident", Quoted(key));
  return shape->element_count();
}

std::string NodeContext::Number(std::string_view key, DType dtype, std::optional<double> fallback) {
  if (has_input(key) && !is_fixed(key)) return Call("reshape", {As(key, dtype), Longs({})});
  // Not every i64 is a double.
  if (has(key) && IsInteger(value(key).dtype())) {
    return Constant(TensorOf<int64_t>(dtype, {}, {integer(key)}));
  }
  return Scalar(dtype, number(key, fallback));
}

Term NodeContext::Cast(const std::string& variable, DType dtype) {
  return {*this, Call(kCastOp, {variable}, {{"to", std::string(ToString(dtype))}}), dtype};
}

Term NodeContext::Longs(const Ints& values) { return {*this, Emitter::Ints(values), DType::kI64}; }

Term NodeContext::Sizes(const std::string& variable, int64_t start, int64_t end) {
  Attributes range;
  if (start != 0) range["start"] = start;
  if (end != int64_t{Shape::kMaxRank}) range["end"] = end;
  return {*this, Call("shape", {variable}, range), DType::kI64};
}

std::optional<Dims> NodeContext::declared_dims() const {
  return node_.results.empty() ? std::nullopt : converter_.source().TypeOf(node_.results[0]).dims;
}

std::string NodeContext::AsDeclared(const std::string& result, int64_t rank) {
  const std::optional<Dims> dims = rank == 0 ? declared_dims() : std::nullopt;
  return dims && dims->size() == 1 ? Call("reshape", {result, Longs({1})}) : result;
}

void NodeContext::SetOutputs(const std::string& slot, int position, const Names& variables) {
  auto [entry, end] = node_.by_products.equal_range(is_legacy() ? slot : std::to_string(position));
  for (size_t i = 0; entry != end && i < variables.size(); ++entry, ++i) {
    other_outputs_.emplace_back(entry->second, variables[i]);
  }
}

std::vector<Term> NodeContext::Repeat(const Term& count, const std::vector<Term>& initial,
                                      const Step& step) {
  const Term trips = AsScalar(count);
  Names inputs = {trips > 0, trips.Number(0).name()};
  inputs.insert(inputs.end(), initial.begin(), initial.end());
  Commit(block_);

  Draft& draft = converter_.draft();
  const int body = draft.AddBlock(block_);
  const auto argument_like = [&](const Term& term, const TensorType& type) {
    const Term argument = term.Named(converter_.names().Take(origin_.name + "/state"));
    draft.AddInput(body, argument, type);
    return argument;
  };
  const Term index = argument_like(trips, {DType::kI64, {}});
  std::vector<Term> state;
  for (const Term& term : initial) state.push_back(argument_like(term, TensorType(term.dtype())));
  std::vector<Variable> outputs = {{Less(index + 1, trips)}, {(index + 1).name()}};
  for (const Term& next : step(index, state)) outputs.push_back({next.name()});
  Commit(body);
  draft.SetOutputs(body, std::move(outputs));

  const Names last = CallWithBlocks(kWhileOp, inputs, {body}, 1 + state.size());
  for (size_t i = 0; i < state.size(); ++i) state[i] = state[i].Named(last[i + 1]);
  return state;
}

void NodeContext::Commit(int block) {
  std::vector<Op> ops = TakeOps();
  for (Op& op : ops) Complete(op);
  converter_.draft().Append(block, std::move(ops));
}

void NodeContext::Complete(Op& op) {
  if (const auto owned = op.outputs.empty() ? blocks_.end() : blocks_.find(op.outputs[0]);
      owned != blocks_.end()) {
    op.blocks = owned->second;
  }
  // False is Paddle's default, and forbids nothing there.
  const bool wants_onednn = flag("use_mkldnn", false) || flag("use_onednn", false);
  if (wants_onednn && op.type != kConstantOp) op.attributes[kUseMkldnnAttribute] = true;
}

OpRole NodeContext::Role() {
  using enum OpRole;
  const int64_t code = integer("op_role", 0);
  for (const OpRole role : {kForward, kBackward, kOptimize, kRpc, kDist, kLrSched, kOptimizeLrSched,
                            kLoss, kLossBackward, kNotSpecified}) {
    if (static_cast<int64_t>(role) == code) return role;
  }
  Fail("with op_role = {}", code);
}

Names NodeContext::CallWithBlocks(std::string type, Names inputs, std::vector<int> blocks,
                                  size_t count) {
  // An op that changes nothing is left out.
  if (count == 0) return {};
  Names outputs = CallForMany(count, std::move(type), std::move(inputs));
  blocks_[outputs[0]] = std::move(blocks);
  return outputs;
}

std::vector<Op> NodeContext::TakeFinalOps(const Names& results, const Names& wanted) {
  std::vector<Op> ops = TakeOps();
  FinalNames final_names(ops);
  for (size_t i = 0; i < results.size(); ++i) final_names.Assign(results[i], wanted[i], *this);
  for (Op& op : TakeOps()) ops.push_back(std::move(op));
  for (Op& op : ops) {
    Complete(op);
    final_names.Rename(op);
    if (!op.outputs.empty() && !wanted.empty() && op.outputs[0] == wanted[0])
      op.name = origin_.name;
  }
  return ops;
}

Names NodeContext::Leftovers() {
  Names leftovers;
  for (const auto& [key, variables] : inputs_) {
    if (!used_.contains(key)) leftovers.push_back("with the input " + Printable(key));
  }
  for (const auto& [key, value] : attributes_) {
    if (used_.contains(key) || IsIdle(key, value)) continue;
    leftovers.push_back("with the attribute " + Quoted(key));
  }
  return leftovers;
}

}  // namespace weir::paddle_import
