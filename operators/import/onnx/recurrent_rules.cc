// RNN, GRU and LSTM. Each direction is a loop over time, ahead of which the product with the
// input is taken for all steps at once.

#include <algorithm>
#include <optional>

#include "operators/import/index_checks.h"
#include "operators/import/onnx/counted_loop.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

enum Slot : uint8_t { kX, kWeights, kRecurrence, kBias, kLengths, kInitialState, kPeepholes = 7 };

struct Activation {
  std::string name;
  double alpha = 0;
  double beta = 0;

  Term operator()(const Term& x) const {
    if (name == "affine") return x * alpha + beta;
    if (name == "scaledtanh") return (x * beta).Call("tanh") * alpha;
    if (name == "thresholdedrelu") return x.Where(x > alpha);
    if (name == "softsign") return x / (x.Call("abs") + 1);
    if (name == "hardsigmoid")
      return x.Call("hard_sigmoid", {}, {{"alpha", alpha}, {"beta", beta}});
    if (name == "leakyrelu") return x.Call("leaky_relu", {}, {{"alpha", alpha}});
    return name == "elu" ? x.Call(name, {}, {{"alpha", alpha}}) : x.Call(name);
  }
};

// The functions that take numbers use up the two lists in turn.
std::vector<Activation> ActivationsOf(NodeContext& node, const Names& defaults,
                                      int64_t directions) {
  static const std::map<std::string, std::vector<double>> default_numbers = {
      {"relu", {}},
      {"tanh", {}},
      {"sigmoid", {}},
      {"softsign", {}},
      {"softplus", {}},
      {"elu", {1}},
      {"leakyrelu", {0.01}},
      {"affine", {1, 0}},
      {"thresholdedrelu", {1}},
      {"scaledtanh", {1, 1}},
      {"hardsigmoid", {0.2, 0.5}}};
  Names names = node.has("activations") ? node.texts("activations") : defaults;
  if (!node.has("activations")) names.insert(names.end(), defaults.begin(), defaults.end());
  if (names.size() < directions * defaults.size()) Fail("with too few activations");
  const auto list = [&](const char* name) {
    return node.has(name) ? node.numbers(name) : std::vector<float>();
  };
  std::vector<float> lists[] = {list("activation_alpha"), list("activation_beta")};
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    const auto found = default_numbers.find(ToLower(name));
    if (found == default_numbers.end()) Fail("with the activation {}", Quoted(name));
    std::vector<double> numbers = found->second;
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (lists[i].empty()) continue;
      numbers[i] = lists[i].front();
      lists[i].erase(lists[i].begin());
    }
    numbers.resize(2);
    activations.push_back({found->first, numbers[0], numbers[1]});
  }
  return activations;
}

// One direction of a layer. A state is the hidden values, and for an LSTM those of the cell.
class Cell {
 public:
  enum class Kind : uint8_t { kPlain, kGru, kLstm };

  Cell(NodeContext& node, Kind kind, int64_t direction, std::vector<Activation> activations)
      : kind_(kind),
        activations_(std::move(activations)),
        weights_(Share(node, kWeights, direction)),
        recurrences_({Share(node, kRecurrence, direction)}),
        linear_before_reset_(kind == Kind::kGru && node.flag("linear_before_reset", false)),
        couples_gates_(kind == Kind::kLstm && node.flag("input_forget", false)) {
    if (node.has("clip")) clip_ = node.number("clip");
    if (node.has_input(kBias)) {
      const std::vector<Term> biases = Split(Share(node, kBias, direction), 2, 0);
      input_bias_ = linear_before_reset_ ? biases[0] : biases[0] + biases[1];
      if (linear_before_reset_) hidden_bias_ = biases[1].name();
    }
    if (kind == Kind::kGru && !linear_before_reset_) {
      const std::vector<Term> parts = Split(recurrences_[0], 3, 0);
      recurrences_ = {Join({parts[0], parts[1]}), parts[2]};
    }
    if (kind == Kind::kLstm && node.has_input(kPeepholes)) {
      peepholes_ = Split(Share(node, kPeepholes, direction), 3, 0);
    }
  }

  Term Project(const Term& x) const { return Linear(x, weights_, input_bias_); }

  std::vector<Term> Step(const Term& projected, const std::vector<Term>& state) const {
    if (kind_ == Kind::kGru) return {GruStep(projected, state[0])};
    const Term sums = Linear(state[0], recurrences_[0]) + projected;
    return kind_ == Kind::kLstm ? LstmStep(sums, state[1]) : std::vector{Gate(0, sums)};
  }

 private:
  static Term Share(NodeContext& node, size_t input, int64_t direction) {
    return Gather(WideInput(node, input), AsScalar(List(node, {direction})));
  }

  static Term Linear(const Term& x, const Term& weights, const std::string& bias = "") {
    Names others = {weights.name()};
    if (!bias.empty()) others.push_back(bias);
    return x.Call("linear", others, {{"transpose_b", true}});
  }

  Term Gate(size_t activation, const Term& x) const {
    return activations_[activation](clip_ ? x.Call("clip", {}, {{"min", -*clip_}, {"max", *clip_}})
                                          : x);
  }

  Term GruStep(const Term& projected, const Term& hidden) const {
    const std::vector<Term> x = Split(projected, 3, 1);
    const std::vector<Term> h =
        Split(Linear(hidden, recurrences_[0], hidden_bias_), linear_before_reset_ ? 3 : 2, 1);
    const Term update = Gate(0, x[0] + h[0]);
    const Term reset = Gate(0, x[1] + h[1]);
    const Term recalled =
        linear_before_reset_ ? reset * h[2] : Linear(reset * hidden, recurrences_[1]);
    return (1 - update) * Gate(1, x[2] + recalled) + update * hidden;
  }

  std::vector<Term> LstmStep(const Term& sums, const Term& cell) const {
    // The order is input, output, forget, candidate.
    const std::vector<Term> parts = Split(sums, 4, 1);
    const auto gate = [&](size_t index, const Term& seen) {
      return Gate(0, peepholes_.empty() ? parts[index] : parts[index] + peepholes_[index] * seen);
    };
    const Term input = gate(0, cell);
    const Term forget = couples_gates_ ? 1 - input : gate(2, cell);
    const Term next = forget * cell + input * Gate(1, parts[3]);
    return {gate(1, next) * activations_[2](next), next};
  }

  Kind kind_;
  std::vector<Activation> activations_;
  Term weights_;
  std::vector<Term> recurrences_;
  std::vector<Term> peepholes_;
  std::string input_bias_;
  std::string hidden_bias_;
  std::optional<double> clip_;
  bool linear_before_reset_;
  bool couples_gates_;
};

// The time steps that one loop takes.
struct Span {
  Term first;
  Term count;
  bool reversed;
};

// Returns the last state, followed by the hidden values of the steps if anything reads them.
std::vector<Term> RunSpan(NodeContext& node, const Cell& cell, const Term& projected,
                          std::vector<Term> initial, const Span& span, const CountedLoop* outer) {
  const size_t parts = initial.size();
  if (node.output_is_read(0)) {
    initial.push_back(Filled(Join({span.count, ShapeOf(initial[0])}), projected.dtype(), 0));
  }
  std::optional<Term> lengths;
  if (node.has_input(kLengths)) {
    lengths = ValidLengths(InputAs(node, kLengths, DType::kI64), ShapeOf(projected, 0, 1));
  }
  CountedLoop loop(node, span.count, initial, outer);
  const Term step = loop.index(span.reversed);
  const Term time = span.first + step;
  std::vector<Term> next = cell.Step(Gather(projected, time), loop.state());
  Term shown = next[0];
  if (lengths) {
    // Beyond its length, a sequence keeps its state and shows zeros.
    const std::string active = Less(time, Unsqueeze(*lengths, {1}));
    shown = shown.Where(active);
    for (size_t i = 0; i < parts; ++i) next[i] = Select(active, next[i], loop.state()[i]);
  }
  if (node.output_is_read(0)) next.push_back(Scatter(loop.state().back(), step, shown));
  return loop.Finish(next);
}

// An iteration copies the hidden values that its loop has gathered, so one loop over n steps would
// copy n * n rows. Spans of about the root of n bring that down to 2 * n times that root.
std::vector<Term> RunOverTime(NodeContext& node, const Cell& cell, const Term& x,
                              std::vector<Term> initial, bool reversed) {
  const Term steps = ShapeOf(x, 0, 1);
  const Term projected = cell.Project(x);
  if (!node.output_is_read(0)) {
    return RunSpan(node, cell, projected, initial, {steps.Number(0), steps, reversed}, nullptr);
  }
  const Term size = Cast(Cast(steps, DType::kF64).Call("sqrt"), DType::kI64) + 1;
  initial.push_back(Filled(Join({steps, ShapeOf(initial[0])}), x.dtype(), 0));
  CountedLoop loop(node, (steps + size - 1) / size, initial);
  const Term first = loop.index(reversed) * AsScalar(size);
  const Span span = {first, Min(size, steps - first), reversed};
  std::vector<Term> next =
      RunSpan(node, cell, projected, {loop.state().begin(), loop.state().end() - 1}, span, &loop);
  next.back() = Scatter(loop.state().back(), Iota(span.count) + first, next.back());
  return loop.Finish(next);
}

std::string Recurrent(NodeContext& node, Cell::Kind kind, const Names& default_activations) {
  // It repeats the shape of the weights.
  node.Ignore("hidden_size");
  const std::string direction = node.text("direction", "forward");
  if (direction != "forward" && direction != "reverse" && direction != "bidirectional") {
    Fail("with direction = {}", Quoted(direction));
  }
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  const std::vector<Activation> activations = ActivationsOf(node, default_activations, directions);
  const bool batch_first = node.flag("layout", false);
  const int64_t direction_axis = batch_first ? 1 : 0;
  const Term x = batch_first ? Transpose(WideInput(node, kX), {1, 0, 2}) : WideInput(node, kX);
  const Term state_shape = Join({ShapeOf(x, 1, 2), ShapeOf(Input(node, kRecurrence), 2)});
  const size_t parts = kind == Cell::Kind::kLstm ? 2 : 1;

  // For each of the node's outputs, the share of each direction.
  std::vector<std::vector<Term>> shares(1 + parts);
  for (int64_t d = 0; d < directions; ++d) {
    const auto own = activations.begin() + d * std::ssize(default_activations);
    const Cell cell(node, kind, d, {own, own + std::ssize(default_activations)});
    std::vector<Term> initial;
    for (size_t slot = kInitialState; slot < kInitialState + parts; ++slot) {
      initial.push_back(node.has_input(slot) ? At(WideInput(node, slot), direction_axis, d)
                                             : Filled(state_shape, x.dtype(), 0));
    }
    const std::vector<Term> last =
        RunOverTime(node, cell, x, initial, d == 1 || direction == "reverse");
    for (size_t i = 0; i < parts; ++i)
      shares[i + 1].push_back(Unsqueeze(last[i], {direction_axis}));
    if (node.output_is_read(0)) shares[0].push_back(Unsqueeze(last.back(), {1}));
  }
  for (size_t i = 1; i <= parts; ++i) {
    if (node.has_output(i))
      node.SetOutput(i, Cast(Join(shares[i], direction_axis), node.dtype(kX)));
  }
  if (shares[0].empty()) return "";
  const Term y = Join(shares[0], 1);
  return Cast(batch_first ? Transpose(y, {2, 0, 1, 3}) : y, node.dtype(kX));
}

}  // namespace

void AddRecurrentRules(Rules& rules) {
  const auto rule = [](Cell::Kind kind, const Names& activations) {
    return [=](NodeContext& node) { return Recurrent(node, kind, activations); };
  };
  rules["GRU"] = rule(Cell::Kind::kGru, {"Sigmoid", "Tanh"});
  rules["LSTM"] = rule(Cell::Kind::kLstm, {"Sigmoid", "Tanh", "Tanh"});
  rules["RNN"] = rule(Cell::Kind::kPlain, {"Tanh"});
}

}  // namespace weir::onnx_import
