#include <algorithm>
#include <utility>

#include "operators/import/onnx/converter.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"

namespace weir::onnx_import {
namespace {

void SetBlockOutputs(Draft& draft, int block, const Names& names) {
  std::vector<Variable> outputs;
  for (const std::string& name : names) outputs.push_back({name});
  draft.SetOutputs(block, std::move(outputs));
}

std::string If(NodeContext& node) {
  Converter& converter = node.converter();
  Op op = {.type = kIfOp, .inputs = {node.input(0)}};
  for (const char* name : {"then_branch", "else_branch"}) {
    const Graph& branch = node.graph(name);
    if (!branch.inputs.empty() || branch.outputs.size() != node.output_count()) {
      Fail("whose {} has inputs, or another number of outputs than the node", name);
    }
    const int block = converter.draft().AddBlock(converter.block());
    SetBlockOutputs(converter.draft(), block, converter.ConvertSubGraph(branch, block, {}));
    op.blocks.push_back(block);
  }
  const Names results = node.CallMany(std::move(op), node.output_count());
  for (size_t i = 1; i < results.size(); ++i) node.SetOutput(i, results[i]);
  return results[0];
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
        block_(draft_.AddBlock(converter_.block())),
        tail_(node.origin(), converter_.names()) {}

  std::string Write() {
    if (body_.inputs.size() != 2 + carried_ || body_.outputs.size() < 1 + carried_ ||
        node_.output_count() >= body_.outputs.size()) {
      Fail("whose inputs and outputs do not match its body's");
    }
    const std::string zero = node_.Scalar(DType::kI64, 0);
    const std::string condition =
        node_.has_input(1) ? node_.input(1) : node_.Scalar(DType::kBool, 1);
    Names arguments = {AddState(body_.inputs[0].name, DType::kI64, zero),
                       AddState(body_.inputs[1].name, DType::kBool, condition)};
    for (size_t i = 2; i < body_.inputs.size(); ++i) {
      arguments.push_back(
          AddState(body_.inputs[i].name, node_.facts(i).type.dtype, node_.input(i)));
    }
    const Names results = converter_.ConvertSubGraph(body_, block_, arguments);

    next_ = {tail_.Call("add", {arguments[0], tail_.Scalar(DType::kI64, 1)})};
    next_.insert(next_.end(), results.begin(),
                 results.begin() + static_cast<ptrdiff_t>(1 + carried_));
    std::vector<size_t> scans;
    for (size_t i = carried_; i < node_.output_count(); ++i) {
      if (!node_.has_output(i)) continue;
      AddScanState(body_.outputs[i + 1], results[i + 1]);
      scans.push_back(i);
    }
    next_.insert(next_.begin(), Continues(tail_, next_[0], results[0]));
    draft_.Append(block_, tail_.TakeOps());
    SetBlockOutputs(draft_, block_, next_);

    const size_t state_count = initial_.size();
    initial_.insert(initial_.begin(), Continues(node_, zero, condition));
    return SetOutputs(
        node_.CallMany({.type = kWhileOp, .inputs = initial_, .blocks = {block_}}, state_count),
        scans);
  }

 private:
  // Returns the body's variable for the new state. Its shape may change with every iteration.
  std::string AddState(const std::string& stem, DType dtype, const std::string& initial) {
    std::string name = converter_.names().Take(stem);
    draft_.AddInput(block_, name, TensorType(dtype));
    initial_.push_back(initial);
    return name;
  }

  void AddScanState(const Value& declared, const std::string& share) {
    const TensorType inferred = draft_.FactsOf(share).type;
    const DType dtype = inferred.dtype != DType::kUnknown ? inferred.dtype : declared.type.dtype;
    if (dtype == DType::kUnknown) {
      if (converter_.has_refusals()) return AddScanState({.type = TensorType(DType::kF32)}, share);
      Fail("with a scan output whose dtype is not evident");
    }
    // This shape shows only if no iteration runs.
    std::vector<int64_t> sizes;
    for (const Dim& dim : declared.type.dims.value_or(inferred.dims.value_or(Dims{}))) {
      sizes.push_back(std::max<int64_t>(dim.value(), 0));
    }
    const std::string elements =
        AddState(share + "/elements", dtype, node_.Constant(Tensor(dtype, {0})));
    AddState(share + "/shape", DType::kI64, node_.Ints(sizes));
    const std::string flat = tail_.Call("reshape", {share, tail_.Ints({-1})});
    next_.push_back(tail_.Call("concat", {elements, flat}, {{"axis", 0}}));
    next_.push_back(tail_.Call("shape", {share}));
  }

  // With a trip count and no condition, the standard has the body's condition ignored.
  std::string Continues(Emitter& emitter, const std::string& iteration,
                        const std::string& condition) const {
    if (limit_.empty()) return condition;
    std::string below_limit = emitter.Call("less", {iteration, limit_});
    return node_.has_input(1) ? emitter.Call("and", {below_limit, condition}) : below_limit;
  }

  std::string SetOutputs(const Names& state, const std::vector<size_t>& scans) {
    Names outputs(state.begin() + 2, state.begin() + static_cast<ptrdiff_t>(2 + carried_));
    outputs.resize(std::max<size_t>(node_.output_count(), 1));
    size_t slot = 2 + carried_;
    for (const size_t output : scans) {
      const std::string trips = node_.Call("reshape", {state[0], node_.Ints({1})});
      const std::string shape = node_.Call("concat", {trips, state[slot + 1]}, {{"axis", 0}});
      outputs[output] = node_.Call("reshape", {state[slot], shape}, {{"allowzero", true}});
      slot += 2;
    }
    for (size_t i = 1; i < outputs.size(); ++i) node_.SetOutput(i, outputs[i]);
    return outputs[0];
  }

  NodeContext& node_;
  Converter& converter_;
  Draft& draft_;
  const Graph& body_;
  std::string limit_;
  size_t carried_;
  int block_;
  // Writes the ops that follow the body's own.
  Emitter tail_;
  Names initial_;
  Names next_;
};

}  // namespace

void AddControlRules(Rules& rules) {
  rules["If"] = If;
  rules["Loop"] = [](NodeContext& node) { return LoopWriter(node).Write(); };
}

}  // namespace weir::onnx_import
