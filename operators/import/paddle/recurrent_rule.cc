// Paddle's one op for LSTM, GRU and plain recurrent layers. Its input is [time, batch, features].

#include <optional>

#include "operators/import/index_checks.h"
#include "operators/import/paddle/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {
namespace {

using Terms = std::vector<Term>;

struct Linear {
  Term weights;
  Term bias;

  Term operator()(const Term& x) const {
    return x.Call("linear", {weights, bias}, {{"transpose_b", true}});
  }
};

// A state is the hidden values, and for an LSTM those of the cell.
Terms Step(const std::string& mode, const Term& seen, const Term& recalled, const Terms& state) {
  if (mode == "GRU") {
    const Terms x = Split(seen, 3, 1);
    const Terms h = Split(recalled, 3, 1);
    const Term candidate = (x[2] + (x[0] + h[0]).Call("sigmoid") * h[2]).Call("tanh");
    return {candidate + (x[1] + h[1]).Call("sigmoid") * (state[0] - candidate)};
  }
  if (mode != "LSTM") return {(seen + recalled).Call(mode == "RNN_RELU" ? "relu" : "tanh")};
  // The order is input, forget, candidate, output.
  const Terms gates = Split(seen + recalled, 4, 1);
  const Term cell =
      gates[1].Call("sigmoid") * state[1] + gates[0].Call("sigmoid") * gates[2].Call("tanh");
  return {gates[3].Call("sigmoid") * cell.Call("tanh"), cell};
}

// Returns the last state, and then the hidden values of all steps.
Terms RunOverTime(NodeContext& node, const Term& seen, const Linear& recall, Terms initial,
                  bool reversed) {
  const std::string mode = node.text("mode", "RNN_TANH");
  const Term steps = ShapeOf(seen, 0, 1);
  initial.push_back(Filled(Join({steps, ShapeOf(initial[0])}), seen.dtype(), 0));
  std::optional<Term> lengths;
  if (node.has_input("SequenceLength")) {
    lengths = ValidLengths(node.As("SequenceLength", DType::kI64), steps);
  }
  return node.Repeat(steps, initial, [&](const Term& index, const Terms& state) {
    const Term time = reversed ? AsScalar(steps) - 1 - index : index;
    Terms next = Step(mode, Gather(seen, time), recall(state[0]), state);
    Term shown = next[0];
    if (lengths) {
      // Beyond its length, a sequence keeps its state and shows zeros.
      const std::string active = Less(time, Unsqueeze(*lengths, {1}));
      shown = shown.Where(active);
      for (size_t i = 0; i < next.size(); ++i) next[i] = Select(active, next[i], state[i]);
    }
    next.push_back(Scatter(state.back(), time, shown));
    return next;
  });
}

std::string Recurrent(NodeContext& node) {
  for (const char* key : {"input_size", "hidden_size", "seed"}) node.Ignore(key);
  const std::string mode = node.text("mode", "RNN_TANH");
  if (mode != "LSTM" && mode != "GRU" && mode != "RNN_TANH" && mode != "RNN_RELU") {
    Fail("with mode = {}", Quoted(mode));
  }
  const int64_t layers = node.integer("num_layers", 1);
  const bool drops = node.number("dropout_prob", 0) != 0 && layers > 1;
  if (drops && !node.flag("is_test", false)) Fail("in training mode");
  const int64_t directions = node.flag("is_bidirec", false) ? 2 : 1;
  // The two matrices of each layer and direction, and then their biases in the same order.
  const Terms weights = node.terms("WeightList");
  const int64_t cells = std::ssize(weights) / 4;
  const Terms initial = node.terms("PreState");
  if (weights.size() % (4 * directions) != 0 || cells / directions != layers ||
      initial.size() != (mode == "LSTM" ? 2U : 1U)) {
    Fail("whose weights or states do not match its layers");
  }
  const auto linear = [&](int64_t i) { return Linear{weights[i], weights[2 * cells + i]}; };

  Term x = node.term("Input");
  std::vector<Terms> finals(initial.size());
  Terms shown;
  for (int64_t cell = 0; cell < cells; ++cell) {
    Terms state;
    for (const Term& all : initial) state.push_back(At(all, 0, cell));
    state = RunOverTime(node, linear(2 * cell)(x), linear(2 * cell + 1), state, !shown.empty());
    for (size_t i = 0; i < finals.size(); ++i) finals[i].push_back(Unsqueeze(state[i], {0}));
    shown.push_back(state.back());
    if (std::ssize(shown) < directions) continue;
    x = Join(shown, 2);
    shown.clear();
  }
  Names states;
  for (const Terms& parts : finals) states.push_back(Join(parts));
  node.SetOutputs("State", 2, states);
  return x;
}

}  // namespace

void AddRecurrentRule(Rules& rules) {
  rules.Add("rnn", "rnn Input PreState WeightList SequenceLength", Recurrent);
}

}  // namespace weir::paddle_import
