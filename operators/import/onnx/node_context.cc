#include "operators/import/onnx/node_context.h"

#include <algorithm>
#include <utility>

#include "operators/import/final_names.h"
#include "operators/import/onnx/converter.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::onnx_import {

NodeContext::NodeContext(Converter& converter, const Node& node, const Op& origin)
    : Emitter(origin, converter.names()),
      converter_(converter),
      node_(node),
      origin_(origin),
      used_inputs_(origin.inputs.size()),
      results_(origin.outputs.size()) {}

int64_t NodeContext::opset() const { return converter_.opset(); }

bool NodeContext::has_input(size_t index) const {
  return index < input_count() && !origin_.inputs[index].empty();
}

std::string NodeContext::input(size_t index) {
  if (!has_input(index)) Fail("without its input {}", index);
  return optional_input(index);
}

std::string NodeContext::optional_input(size_t index) {
  if (!has_input(index)) return "";
  used_inputs_[index] = true;
  if (!converter_.IsTensor(origin_.inputs[index])) Fail("whose input {} is not a tensor", index);
  return origin_.inputs[index];
}

Bundle NodeContext::bundle(size_t index) {
  if (!has_input(index)) Fail("without its input {}", index);
  used_inputs_[index] = true;
  return converter_.BundleOf(origin_.inputs[index]);
}

Names NodeContext::inputs(size_t required, size_t optional) {
  Names names;
  for (size_t i = 0; i < required + optional; ++i) {
    names.push_back(i < required ? input(i) : optional_input(i));
  }
  while (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

const Facts& NodeContext::facts(size_t index) { return converter_.draft().FactsOf(input(index)); }

std::optional<int64_t> NodeContext::rank(size_t index) {
  const std::optional<Dims>& dims = facts(index).type.dims;
  return dims ? std::optional(std::ssize(*dims)) : std::nullopt;
}

DType NodeContext::dtype(size_t index) {
  const DType dtype = facts(index).type.dtype;
  if (dtype != DType::kUnknown) return dtype;
  // The likely cause is a node that was refused already, and this one is not to blame for that.
  if (converter_.has_refusals()) return DType::kF32;
  Fail("where the dtype of its input {} is not evident", index);
}

template <typename T>
const T& NodeContext::Get(std::string_view name) {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) Fail("without the attribute {}", Quoted(name));
  used_attributes_.emplace(name);
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  const auto* unsupported = std::get_if<Unsupported>(&found->second);
  Fail("whose attribute {} is {}", Quoted(name),
       unsupported != nullptr ? unsupported->description : "of the wrong kind");
}

int64_t NodeContext::integer(std::string_view name, std::optional<int64_t> fallback) {
  return fallback && !has(name) ? *fallback : Get<int64_t>(name);
}

float NodeContext::number(std::string_view name, std::optional<float> fallback) {
  return fallback && !has(name) ? *fallback : Get<float>(name);
}

std::string NodeContext::text(std::string_view name, std::optional<std::string> fallback) {
  return fallback && !has(name) ? *fallback : Get<std::string>(name);
}

std::vector<int64_t> NodeContext::integers(std::string_view name,
                                           std::optional<std::vector<int64_t>> fallback) {
  return fallback && !has(name) ? *fallback : Get<std::vector<int64_t>>(name);
}

std::vector<float> NodeContext::numbers(std::string_view name) {
  return Get<std::vector<float>>(name);
}

Names NodeContext::texts(std::string_view name) { return Get<Names>(name); }

Tensor NodeContext::tensor(std::string_view name) { return Get<Tensor>(name); }

const Graph& NodeContext::graph(std::string_view name) {
  return *Get<std::unique_ptr<Graph>>(name);
}

const Value& NodeContext::declared(std::string_view name) {
  return *Get<std::unique_ptr<Value>>(name);
}

bool NodeContext::has_output(size_t index) const {
  return index < output_count() && !origin_.outputs[index].empty();
}

bool NodeContext::output_is_read(size_t index) const {
  return has_output(index) && converter_.IsRead(node_.outputs[index]);
}

void NodeContext::SetOutput(size_t index, const std::string& result) {
  if (has_output(index)) results_[index] = result;
}

void NodeContext::SetOutput(size_t index, const Bundle& result) {
  if (result.is_plain()) return SetOutput(index, result.parts[0]);
  if (has_output(index)) converter_.SetBundle(origin_.outputs[index], result);
}

Names NodeContext::CallMany(Op op, size_t count) {
  if (count == 0) Fail("without an output");
  Call(std::move(op.type), std::move(op.inputs), std::move(op.attributes));
  CollectOps();
  principal_ = collected_.size() - 1;
  Op& added = collected_.back();
  added.blocks = std::move(op.blocks);
  while (added.outputs.size() < count) added.outputs.push_back(converter_.names().Take(added.name));
  return added.outputs;
}

void NodeContext::Commit(int block) {
  CollectOps();
  principal_.reset();
  converter_.Append(block, node_, std::exchange(collected_, {}));
}

void NodeContext::CollectOps() {
  for (Op& op : TakeOps()) collected_.push_back(std::move(op));
}

std::vector<Op> NodeContext::TakeFinalOps(const std::string& first_result) {
  if (output_count() == 0) Fail("without an output");
  if (!first_result.empty()) SetOutput(0, first_result);
  CollectOps();
  FinalNames final_names(collected_);
  for (size_t i = 0; i < results_.size(); ++i) {
    if (!results_[i].empty()) final_names.Assign(results_[i], origin_.outputs[i], *this);
  }
  CollectOps();
  for (size_t i = 0; i < collected_.size(); ++i) {
    Op& op = collected_[i];
    final_names.Rename(op);
    if (!principal_ && op.outputs[0] == origin_.outputs[0]) principal_ = i;
  }
  if (principal_) collected_[*principal_].name = origin_.name;
  return std::move(collected_);
}

std::vector<std::string> NodeContext::Leftovers() const {
  std::vector<std::string> leftovers;
  for (size_t i = 0; i < input_count(); ++i) {
    if (has_input(i) && !used_inputs_[i]) {
      leftovers.push_back(fmt::format("with an input {} in opset {}", i, opset()));
    }
  }
  for (const auto& [name, value] : node_.attributes) {
    if (!used_attributes_.contains(name)) {
      leftovers.push_back(fmt::format("with the attribute {} in opset {}", Quoted(name), opset()));
    }
  }
  for (size_t i = 0; i < output_count(); ++i) {
    if (results_[i].empty() && output_is_read(i) && converter_.IsTensor(origin_.outputs[i])) {
      leftovers.push_back(fmt::format("whose output {} is used", i));
    }
  }
  return leftovers;
}

}  // namespace weir::onnx_import
