#include <algorithm>
#include <array>
#include <utility>

#include "operators/import/onnx/converter.h"
#include "operators/import/onnx/rules.h"
#include "operators/import/onnx/sequences.h"
#include "platform/fail.h"

namespace weir::onnx_import {
namespace {

// Ends a block with the ops that the rule has written since its last commit.
void FinishBlock(NodeContext& node, int block, const Names& results) {
  node.Commit(block);
  std::vector<Variable> outputs;
  for (const std::string& name : results) outputs.push_back({name});
  node.converter().draft().SetOutputs(block, std::move(outputs));
}

void AppendVariables(Bundle value, Names& names) {
  for (const std::string* variable : VariablesOf(value)) names.push_back(*variable);
}

// A bundle of the same form, in the variables from `next` on, which it moves past them.
Bundle Taken(Bundle value, Names::const_iterator& next) {
  for (std::string* variable : VariablesOf(value)) *variable = *next++;
  return value;
}

std::string If(NodeContext& node) {
  Converter& converter = node.converter();
  Op op = {.type = kIfOp, .inputs = {node.input(0)}};
  std::array<std::vector<Bundle>, 2> results;
  for (const char* name : {"then_branch", "else_branch"}) {
    const Graph& branch = node.graph(name);
    if (!branch.inputs.empty() || branch.outputs.size() != node.output_count()) {
      Fail("whose {} has inputs, or another number of outputs than the node", name);
    }
    op.blocks.push_back(converter.draft().AddBlock(converter.block()));
    for (const std::string& result : converter.ConvertSubGraph(branch, op.blocks.back(), {})) {
      results[op.blocks.size() - 1].push_back(converter.BundleOf(result));
    }
  }
  Names variables;
  for (size_t side = 0; side < results.size(); ++side) {
    variables.clear();
    for (size_t i = 0; i < node.output_count(); ++i) {
      const Bundle& a = results[0][i];
      const Bundle& b = results[1][i];
      results[side][i] = Portable(node, results[side][i], a.is_sequence() || b.is_sequence(),
                                  a.is_optional() || b.is_optional());
      AppendVariables(results[side][i], variables);
    }
    FinishBlock(node, op.blocks[side], variables);
  }
  const Names outputs = node.CallMany(std::move(op), variables.size());
  auto next = outputs.begin();
  for (size_t i = 0; i < node.output_count(); ++i) node.SetOutput(i, Taken(results[0][i], next));
  return "";
}

// Writes a Loop as a `while`. Its state is the iteration number, the condition, the loop's own
// state, and two values for each scan output: the elements so far as a vector, and the shape of one
// iteration's share. That way nothing need be known of that shape beforehand.
class LoopWriter {
 public:
  explicit LoopWriter(NodeContext& node)
      : node_(node),
        converter_(node.converter()),
        draft_(converter_.draft()),
        body_(node.graph("body")),
        limit_(node.optional_input(0)),
        carried_(std::max<size_t>(node.input_count(), 2) - 2),
        block_(draft_.AddBlock(converter_.block())) {}

  std::string Write() {
    if (body_.inputs.size() != 2 + carried_ || body_.outputs.size() < 1 + carried_ ||
        node_.output_count() >= body_.outputs.size()) {
      Fail("whose inputs and outputs do not match its body's");
    }
    const std::string zero = node_.Scalar(DType::kI64, 0);
    const std::string condition =
        node_.has_input(1) ? node_.input(1) : node_.Scalar(DType::kBool, 1);
    initial_ = {Continues(zero, condition)};
    Names arguments = {AddState(body_.inputs[0].name, zero),
                       AddState(body_.inputs[1].name, condition)};
    for (size_t i = 2; i < body_.inputs.size(); ++i) arguments.push_back(AddCarriedState(i));
    const Names results = converter_.ConvertSubGraph(body_, block_, arguments);

    const std::string iteration = node_.Call("add", {arguments[0], node_.Scalar(DType::kI64, 1)});
    next_ = {Continues(iteration, results[0]), iteration, results[0]};
    for (size_t i = 0; i < carried_; ++i) {
      AppendVariables(Portable(node_, converter_.BundleOf(results[i + 1]), forms_[i].is_sequence(),
                               forms_[i].is_optional()),
                      next_);
    }
    for (size_t i = carried_; i < node_.output_count(); ++i) {
      if (node_.has_output(i)) AddScanState(body_.outputs[i + 1], results[i + 1]);
    }
    FinishBlock(node_, block_, next_);
    SetOutputs(node_.CallMany({.type = kWhileOp, .inputs = initial_, .blocks = {block_}},
                              initial_.size() - 1),
               results);
    return "";
  }

 private:
  // Returns the body's variable for the new state. Its shape may change with every iteration.
  std::string AddState(const std::string& stem, const std::string& initial) {
    node_.Commit(converter_.block());
    std::string name = converter_.names().Take(stem);
    draft_.AddInput(block_, name, TensorType(draft_.FactsOf(initial).type.dtype));
    initial_.push_back(initial);
    return name;
  }

  std::string AddCarriedState(size_t input) {
    const Bundle given = node_.bundle(input);
    Bundle state = Portable(node_, given, given.is_sequence(), given.is_optional());
    const std::string& stem = body_.inputs[input].name;
    for (std::string* variable : VariablesOf(state)) *variable = AddState(stem, *variable);
    forms_.push_back(state);
    if (state.is_plain()) return state.parts[0];
    std::string name = converter_.names().Take(stem);
    converter_.SetBundle(name, state);
    return name;
  }

  void AddScanState(const Value& declared, const std::string& share) {
    const TensorType type = ResultType(node_, share, declared.type);
    // This shape shows only if no iteration runs.
    Integers sizes;
    for (const Dim& dim : declared.type.dims.value_or(type.dims.value_or(Dims{}))) {
      sizes.push_back(std::max<int64_t>(dim.value(), 0));
    }
    node_.Commit(block_);
    const std::string elements =
        AddState(share + "/elements", node_.Constant(Tensor(type.dtype, {0})));
    AddState(share + "/shape", node_.Ints(sizes));
    const std::string flat = node_.Call("reshape", {share, node_.Ints({-1})});
    next_.push_back(node_.Call("concat", {elements, flat}, {{"axis", 0}}));
    next_.push_back(node_.Call("shape", {share}));
  }

  // With a trip count and no condition, the standard has the body's condition ignored.
  std::string Continues(const std::string& iteration, const std::string& condition) const {
    if (limit_.empty()) return condition;
    std::string below_limit = node_.Call("less", {iteration, limit_});
    return node_.has_input(1) ? node_.Call("and", {below_limit, condition}) : below_limit;
  }

  void SetOutputs(const Names& state, const Names& results) {
    auto next = state.begin() + 2;
    for (size_t i = 0; i < carried_; ++i) {
      const Bundle last = Taken(forms_[i], next);
      const bool stays_optional = converter_.BundleOf(results[i + 1]).is_optional();
      node_.SetOutput(i, stays_optional ? last : Unwrapped(node_, last));
    }
    for (size_t i = carried_; i < node_.output_count(); ++i) {
      if (!node_.has_output(i)) continue;
      const std::string trips = node_.Call("reshape", {state[0], node_.Ints({1})});
      const std::string shape = node_.Call("concat", {trips, next[1]}, {{"axis", 0}});
      node_.SetOutput(i, node_.Call("reshape", {next[0], shape}, {{"allowzero", true}}));
      next += 2;
    }
  }

  NodeContext& node_;
  Converter& converter_;
  Draft& draft_;
  const Graph& body_;
  std::string limit_;
  size_t carried_;
  int block_;
  // The loop's own state, as the body sees it.
  std::vector<Bundle> forms_;
  // Both begin with the condition of the `while`.
  Names initial_;
  Names next_;
};

}  // namespace

TensorType ResultType(NodeContext& node, const std::string& result, const TensorType& declared) {
  Converter& converter = node.converter();
  if (!converter.BundleOf(result).is_plain()) Fail("whose body gives no tensor where it must");
  TensorType type = converter.draft().FactsOf(result).type;
  if (!type.dims) type.dims = declared.dims;
  if (type.dtype == DType::kUnknown) type.dtype = declared.dtype;
  if (type.dtype != DType::kUnknown) return type;
  if (!converter.has_refusals()) Fail("whose body has a result whose dtype is not evident");
  return TensorType(DType::kF32);
}

void AddControlRules(Rules& rules) {
  rules["If"] = If;
  rules["Loop"] = [](NodeContext& node) { return LoopWriter(node).Write(); };
}

}  // namespace weir::onnx_import
