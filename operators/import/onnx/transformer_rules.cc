// The layers of language models that ONNX has since opset 23.

#include <cmath>
#include <optional>

#include "operators/import/onnx/converter.h"
#include "operators/import/onnx/counted_loop.h"
#include "operators/import/onnx/heads.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

// Whether the first input's heads lie side by side on its last axis.
bool HasJoinedHeads(NodeContext& node, const char* count) {
  const std::optional<int64_t> rank = node.rank(0);
  return rank ? *rank == 3 : node.integer(count, 0) > 0;
}

std::optional<int64_t> FixedSize(NodeContext& node, size_t input, size_t axis) {
  const std::optional<Dims>& dims = node.facts(input).type.dims;
  if (!dims || axis >= dims->size() || !(*dims)[axis].is_number()) return std::nullopt;
  return (*dims)[axis].value();
}

class AttentionWriter {
 public:
  explicit AttentionWriter(NodeContext& node)
      : node_(node),
        joined_(HasJoinedHeads(node, "q_num_heads")),
        q_(Heads(kQuery, "q_num_heads")),
        k_(WithPast(kKey, kPastKey)),
        v_(WithPast(kValue, kPastValue)) {}

  std::string Write() {
    const DType result = q_.dtype();
    const bool in_f64 =
        DTypeIn(node_, "softmax_precision", result) == DType::kF64 || result == DType::kF64;
    for (Term* term : {&q_, &k_, &v_}) *term = Cast(*term, in_f64 ? DType::kF64 : DType::kF32);
    if (MayShareHeads()) {
      for (Term* term : {&k_, &v_}) *term = RepeatHeads(*term, 1, ShapeOf(q_, 1, 2));
    }
    const double scale = FixedScale();
    AddMask();
    LimitPositions();
    const double softcap = node_.number("softcap", 0);
    const int64_t shown = node_.integer("qk_matmul_output_mode", 0);
    if (shown < 0 || shown > 3) Fail("with qk_matmul_output_mode = {}", shown);
    Names others = {k_.name(), v_.name()};
    if (bias_) others.push_back(*bias_);
    const Term y = softcap > 0 || node_.output_is_read(3)
                       ? StepByStep(scale, softcap, shown)
                       : q_.Call("attention", others,
                                 {{"scale", scale}, {"zero_nan_weights", bias_.has_value()}});
    return Cast(joined_ ? JoinHeads(SwapTimeAndHeads(y)) : y, result);
  }

 private:
  enum Slot : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };

  Term Heads(Slot slot, const char* count) {
    node_.Ignore(count);
    const Term x = Input(node_, slot);
    return joined_ ? SwapTimeAndHeads(SplitHeads(x, Positive(node_, count))) : x;
  }

  Term WithPast(Slot slot, Slot past) {
    Term present = Heads(slot, "kv_num_heads");
    if (node_.has_input(past)) present = Join({Input(node_, past), present}, 2);
    node_.SetOutput(slot, present);
    return present;
  }

  bool MayShareHeads() {
    if (joined_) return node_.integer("q_num_heads") != node_.integer("kv_num_heads");
    const std::optional<int64_t> heads = FixedSize(node_, kQuery, 1);
    return !heads || heads != FixedSize(node_, kKey, 1);
  }

  // Scales the queries instead, where the head size is not a number yet.
  double FixedScale() {
    if (node_.has("scale")) return node_.number("scale");
    if (const std::optional<int64_t> size = FixedSize(node_, kQuery, joined_ ? 2 : 3)) {
      const int64_t heads = joined_ ? node_.integer("q_num_heads") : 1;
      return std::sqrt(static_cast<double>(heads) / static_cast<double>(*size));
    }
    q_ = q_ / Cast(ShapeOf(q_, 3), q_.dtype()).Call("sqrt");
    return 1;
  }

  void Allow(const std::string& allowed) {
    bias_ = Select(allowed, bias_ ? *bias_ : q_.Number(0), q_.Number(kMasked));
  }

  void AddMask() {
    if (!node_.has_input(kMask)) return;
    if (node_.dtype(kMask) == DType::kBool) {
      Allow(node_.input(kMask));
    } else {
      bias_ = InputAs(node_, kMask, q_.dtype());
    }
    if (node_.opset() < 24 || !bias_) return;
    const Term missing = ShapeOf(k_, 2, 3) - ShapeOf(*bias_, -1);
    bias_ = bias_->Call("pad", {Join({List(node_, {0}), missing.Call("relu")}), q_.Number(kMasked),
                                node_.Ints({-1})});
  }

  void LimitPositions() {
    const int64_t behind = node_.integer("left_window_size", -1);
    int64_t ahead = node_.integer("right_window_size", -1);
    if (node_.flag("is_causal", false)) ahead = 0;
    const Term keys = Iota(ShapeOf(k_, 2, 3));
    Term queries = Unsqueeze(Iota(ShapeOf(q_, 2, 3)), {1});
    if (node_.has_input(kPastKey)) queries = queries + ShapeOf(Input(node_, kPastKey), 2, 3);
    if (node_.has_input(kKeyCounts)) {
      if (node_.has_input(kPastKey)) Fail("with both past_key and nonpad_kv_seqlen");
      const Term counts = Unsqueeze(InputAs(node_, kKeyCounts, DType::kI64), {1, 2, 3});
      Allow(Less(keys, counts));
      queries = queries + counts - ShapeOf(q_, 2, 3);
    }
    if (behind >= 0) Allow((queries - keys).Call("less_or_equal", {node_.Ints({behind})}));
    if (ahead >= 0) Allow((keys - queries).Call("less_or_equal", {node_.Ints({ahead})}));
  }

  Term StepByStep(double scale, double softcap, int64_t shown) {
    const Term product = q_.Call("matmul", {k_}, {{"transpose_b", true}}) * scale;
    const Term capped = softcap > 0 ? (product / softcap).Call("tanh") * softcap : product;
    const Term scores = bias_ ? capped + *bias_ : capped;
    const std::string hidden =
        Equal(scores.Call("reduce_max", {node_.Ints({-1})}), scores.Number(kMasked));
    const Term weights = Select(hidden, scores.Number(0), scores.Call("softmax"));
    const Term stages[] = {product, capped, scores, weights};
    node_.SetOutput(3, Cast(stages[shown], node_.dtype(kQuery)));
    return weights.Call("matmul", {v_});
  }

  NodeContext& node_;
  bool joined_;
  // Each is [batch, heads, time, size].
  Term q_;
  Term k_;
  Term v_;
  std::optional<Term> bias_;
};

// Applies the sub-graph in this attribute, if there is one.
Term Modified(NodeContext& node, const char* attribute, const Term& x) {
  if (!node.has(attribute)) return x;
  const Graph& graph = node.graph(attribute);
  if (graph.inputs.size() != 1 || graph.outputs.size() != 1) {
    Fail("whose {} does not map one tensor to another", attribute);
  }
  Converter& converter = node.converter();
  node.Commit(converter.block());
  return x.Named(converter.ConvertSubGraph(graph, converter.block(), {x.name()})[0]);
}

std::string FlexAttention(NodeContext& node) {
  const Term q = WideInput(node, 0);
  const Term k = RepeatHeads(WideInput(node, 1), 1, ShapeOf(q, 1, 2));
  const Term v = RepeatHeads(WideInput(node, 2), 1, ShapeOf(q, 1, 2));
  const Term product = q.Call("matmul", {k}, {{"transpose_b", true}});
  const Term scores = node.has("scale") ? product * node.number("scale")
                                        : product / Cast(ShapeOf(q, 3), q.dtype()).Call("sqrt");
  const DType precision = DTypeIn(node, "softmax_precision", q.dtype());
  const Term weights = Modified(node, "score_mod", Cast(scores, precision)).Call("softmax");
  return Cast(Cast(Modified(node, "prob_mod", weights), v.dtype()).Call("matmul", {v}),
              node.dtype(0));
}

std::string RotaryEmbedding(NodeContext& node) {
  // Both repeat what shapes say, but for the heads of a joined input.
  node.Ignore("rotary_embedding_dim");
  node.Ignore("num_heads");
  const bool joined = HasJoinedHeads(node, "num_heads");
  const Term x =
      joined ? SplitHeads(WideInput(node, 0), Positive(node, "num_heads")) : WideInput(node, 0);
  const auto table = [&](size_t input) {
    const Term all = Input(node, input);
    const Term rows = node.has_input(3) ? Gather(all, Input(node, 3)) : all;
    return Unsqueeze(Cast(rows, x.dtype()), {joined ? -2 : -3});
  };
  const Term cosines = table(1);
  const Term sines = table(2);
  const Term y = Rotated(x, cosines, sines, node.flag("interleaved", false));
  return Cast(joined ? JoinHeads(y) : y, node.dtype(0));
}

// One step of the recurrence on [batch, heads, key size, value size], for rows of keys and values.
Term UpdatedMemory(NodeContext& node, Term memory, const Term& k, Term v, const Term& time) {
  const auto now = [&](size_t input) { return Gather(InputAs(node, input, v.dtype()), time, 1); };
  const std::string rule = node.text("update_rule", "gated_delta");
  if (rule != "linear" && rule != "gated" && rule != "delta" && rule != "gated_delta") {
    Fail("with update_rule = {}", Quoted(rule));
  }
  if (rule.starts_with("gated")) {
    const Term decay = now(4).Call("exp");
    const Term rows = ShapeOf(decay, 1) / ShapeOf(k, 1, 2);
    memory = memory * Reshape(decay, {ShapeOf(k, 0, 2), rows, List(node, {1})});
  }
  if (rule.ends_with("delta")) v = Unsqueeze(now(5), {2, 3}) * (v - k.Call("matmul", {memory}));
  return memory + Transpose(k, {0, 1, 3, 2}) * v;
}

std::string LinearAttention(NodeContext& node) {
  // A hint for implementations that work in chunks.
  node.Ignore("chunk_size");
  const int64_t value_heads = node.integer("v_num_heads", 0);
  const int64_t key_heads = Positive(node, "kv_num_heads");
  Term q = SplitHeads(WideInput(node, 0), Positive(node, "q_num_heads"));
  Term k = SplitHeads(WideInput(node, 1), key_heads);
  const Term v = SplitHeads(WideInput(node, 2), value_heads > 0 ? value_heads : key_heads);
  const Term heads = ShapeOf(v, 2, 3);
  if (value_heads > 0) {
    for (Term* term : {&q, &k}) *term = RepeatHeads(*term, 2, heads);
  }
  const double scale = node.number("scale", 0);
  q = scale != 0 ? q * scale : q / Cast(ShapeOf(q, 3), q.dtype()).Call("sqrt");
  const Term grouped = Reshape(q, {ShapeOf(v, 0, 3), ShapeOf(q, 2, 3) / heads, ShapeOf(q, 3)});
  const Term steps = ShapeOf(q, 1, 2);
  const Term batch = ShapeOf(q, 0, 1);
  const Term memory_shape = Join({batch, heads, ShapeOf(k, 3), ShapeOf(v, 3)});
  const Term share_shape = Join({batch, ShapeOf(q, 2, 3), ShapeOf(v, 3)});
  std::vector<Term> initial = {
      node.has_input(3) ? InputAs(node, 3, q.dtype()) : Filled(memory_shape, q.dtype(), 0),
      Filled(Join({steps, share_shape}), q.dtype(), 0)};
  if (node.output_is_read(2)) initial.push_back(Filled(Join({steps, memory_shape}), q.dtype(), 0));

  CountedLoop loop(node, steps, initial);
  const Term time = loop.index();
  const auto row = [&](const Term& x) { return Unsqueeze(Gather(x, time, 1), {2}); };
  const Term memory = UpdatedMemory(node, loop.state()[0], row(k), row(v), time);
  const Term share = Reshape(Gather(grouped, time, 1).Call("matmul", {memory}), {share_shape});
  std::vector<Term> next = {memory, Scatter(loop.state()[1], time, share)};
  if (node.output_is_read(2)) next.push_back(Scatter(loop.state()[2], time, memory));
  const std::vector<Term> last = loop.Finish(next);

  const DType kept = node.dtype(node.has_input(3) ? 3 : 0);
  node.SetOutput(1, Cast(last[0], kept));
  if (node.output_is_read(2)) node.SetOutput(2, Cast(Transpose(last[2], {1, 0, 2, 3, 4}), kept));
  return Cast(JoinHeads(Transpose(last[1], {1, 0, 2, 3})), node.dtype(0));
}

// Each group multiplies only the rows that chose it.
std::string GroupedMatMul(NodeContext& node) {
  const bool transposed = node.flag("transB", false);
  const Term x = Input(node, 0);
  const Term weights = Input(node, 1);
  const Term choices = InputAs(node, 2, DType::kI64);
  const Term width = Extent(weights, transposed ? 1 : 2);
  CountedLoop loop(node, Extent(weights, 0), {Filled(Join({Count(choices), width}), x.dtype(), 0)});
  const Term places = TruePositions(node, Equal(choices, loop.index()));
  Names others = {Gather(weights, loop.index()).name()};
  if (node.has_input(3)) others.push_back(Gather(Input(node, 3), loop.index()));
  const Term products =
      Gather(x, places / Extent(choices, 1)).Call("linear", others, {{"transpose_b", transposed}});
  const Term y = loop.Finish({Scatter(loop.state()[0], places, products)})[0];
  return Reshape(y, {ShapeOf(choices), width});
}

std::string CausalConvWithState(NodeContext& node) {
  const std::string activation = node.text("activation", "none");
  if (activation != "none" && activation != "silu" && activation != "swish") {
    Fail("with activation = {}", Quoted(activation));
  }
  const std::optional<int64_t> channels = FixedSize(node, 1, 0);
  if (!channels) Fail("whose number of channels is not evident");
  const int64_t dilation = node.integer("dilation", 1);
  const Term x = Input(node, 0);
  const Term history = (ShapeOf(Input(node, 1), 2) - 1) * List(node, {dilation});
  const Term past =
      node.has_input(3) ? Input(node, 3) : Filled(Join({ShapeOf(x, 0, 2), history}), x.dtype(), 0);
  const Term whole = Join({past, x}, 2);
  node.SetOutput(1, Slice(whole, 2, ShapeOf(x, 2), List(node, {INT64_MAX})));
  // One more position at the end lets the window fit where the input is empty.
  const Term y = whole.Call("conv", {node.input(1), node.optional_input(2)},
                            {{"group", *channels}, {"dilations", {dilation}}, {"pads", {0, 1}}});
  const Term own = Slice(y, 2, List(node, {0}), ShapeOf(x, 2));
  return activation == "none" ? own : own.Call("silu");
}

}  // namespace

void AddTransformerRules(Rules& rules) {
  rules["ai.onnx.preview.FlexAttention"] = FlexAttention;
  rules["Attention"] = [](NodeContext& node) { return AttentionWriter(node).Write(); };
  rules["CausalConvWithState"] = CausalConvWithState;
  rules["GroupedMatMul"] = GroupedMatMul;
  rules["LinearAttention"] = LinearAttention;
  rules["RotaryEmbedding"] = RotaryEmbedding;
}

}  // namespace weir::onnx_import
