#include "tools/cli/program_facts.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "operators/builtins.h"
#include "weir/error.h"

namespace weir::cli {
namespace {

// Besides the views, the ops whose outputs hold elements of their first input.
constexpr std::array<std::string_view, 11> kMovers = {
    "identity", "cast",   "transpose",       "slice",     "split",  "expand",
    "tile",     "gather", "gather_elements", "gather_nd", "require"};

bool PassesElementsOn(const OpView& view, size_t input) {
  const std::string& type = view.op().type;
  if (type == "concat") return true;
  if (type == "where") return input > 0;
  return input == 0 && (view.def().traits.view || std::ranges::count(kMovers, type) > 0);
}

// The lengths of the axes that a gather indexes, with -1 for what is unknown.
std::vector<int64_t> IndexedLengths(const OpView& view, const TensorType& table,
                                    const TensorType& indices) {
  if (!table.dims) return {-1};
  const int64_t rank = std::ssize(*table.dims);
  int64_t first = 0;
  int64_t count = 1;
  if (view.op().type == "gather_nd") {
    first = view.integer("batch_dims");
    count = indices.dims && !indices.dims->empty() ? indices.dims->back().value() : -1;
  } else {
    first = view.integer("axis");
    if (first < 0) first += rank;
  }
  if (first < 0 || count < 1 || count > rank - first) return {-1};
  std::vector<int64_t> lengths;
  for (int64_t i = 0; i < count; ++i) lengths.push_back((*table.dims)[first + i].value());
  return lengths;
}

}  // namespace

ProgramFacts::ProgramFacts(const Model& model) {
  for (const auto& [name, type] : model.program.inputs()) facts_[name] = {type};
  for (const Persistable& kept : model.program.persistables()) {
    const Tensor value = model.scope.Find(kept.name);
    facts_[kept.name] = value.defined() ? Facts::Of(value) : Facts{kept.type};
  }
  InferBlock(model.program, 0);
}

void ProgramFacts::InferBlock(const Program& program, int block) {
  for (const Op& op : program.block(block).ops) {
    if (op.type == kMarkerOp) continue;
    if (op.blocks.empty()) {
      InferOp(op);
      TraceOp(op);
    } else {
      TraceControl(program, op);
    }
  }
}

void ProgramFacts::InferOp(const Op& op) {
  std::vector<const Facts*> inputs;
  for (const std::string& name : op.inputs)
    inputs.push_back(name.empty() ? nullptr : &facts_[name]);
  std::vector<Facts> outputs;
  try {
    outputs = Infer(KnownOps().View(op), inputs);
  } catch (const Error&) {
    // The executor reports it, if the fetches need this op.
    return;
  }
  for (size_t i = 0; i < outputs.size(); ++i) facts_[op.outputs[i]] = outputs[i];
}

void ProgramFacts::TraceOp(const Op& op) {
  const OpView view = KnownOps().View(op);
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (!PassesElementsOn(view, i)) continue;
    for (const std::string& output : op.outputs) heirs_[op.inputs[i]].push_back(output);
  }
  if (!op.type.starts_with("gather")) return;
  for (const int64_t length : IndexedLengths(view, TypeOf(op.inputs[0]), TypeOf(op.inputs[1]))) {
    table_lengths_[op.inputs[1]].push_back(length);
  }
}

void ProgramFacts::TraceControl(const Program& program, const Op& op) {
  for (const int child : op.blocks) {
    const Block& block = program.block(child);
    // A loop's state follows its condition, among both the inputs and the block's results.
    for (size_t i = 0; i < block.inputs.size(); ++i) {
      facts_[block.inputs[i].name] = {TypeOf(op.inputs[i + 1])};
      heirs_[op.inputs[i + 1]].push_back(block.inputs[i].name);
    }
    InferBlock(program, child);
    const size_t first = block.outputs.size() - op.outputs.size();
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      const std::string& result = block.outputs[first + i].name;
      facts_[op.outputs[i]] = {TensorType(TypeOf(result).dtype)};
      heirs_[result].push_back(op.outputs[i]);
    }
  }
}

TensorType ProgramFacts::TypeOf(const std::string& variable) const {
  const auto found = facts_.find(variable);
  return found == facts_.end() ? TensorType() : found->second.type;
}

std::optional<int64_t> ProgramFacts::IndexLimit(const std::string& variable) const {
  std::vector<int64_t> lengths;
  std::unordered_set<std::string> seen;
  for (std::vector<std::string> pending = {variable}; !pending.empty();) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (!seen.insert(name).second) continue;
    if (const auto found = table_lengths_.find(name); found != table_lengths_.end()) {
      lengths.insert(lengths.end(), found->second.begin(), found->second.end());
    }
    if (const auto found = heirs_.find(name); found != heirs_.end()) {
      pending.insert(pending.end(), found->second.begin(), found->second.end());
    }
  }
  if (lengths.empty() || std::ranges::min(lengths) < 1) return std::nullopt;
  return std::ranges::min(lengths);
}

}  // namespace weir::cli
