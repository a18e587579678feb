// The attention layers of the domain com.microsoft. Where their description is silent, they follow
// ONNX Runtime's CPU kernels.

#include <optional>
#include <utility>

#include "operators/import/onnx/heads.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"
#include "platform/runtime/visit_dtype.h"

namespace weir::onnx_import {
namespace {

using enum DType;

Term HeadsOf(const Term& x, int64_t heads) { return SwapTimeAndHeads(SplitHeads(x, heads)); }

Term Columns(const Term& x, const Term& start, const Term& end) { return Slice(x, -1, start, end); }

// Takes queries, keys and values as [batch, heads, time, size], and gathers what biases the scores.
class Scores {
 public:
  Scores(NodeContext& node, Term q, Term k, Term v)
      : node_(node),
        q_(std::move(q)),
        k_(std::move(k)),
        v_(std::move(v)),
        scale_(node.number("scale", 0)) {
    if (scale_ != 0) return;
    q_ = q_ / Cast(ShapeOf(q_, 3), q_.dtype()).Call("sqrt");
    scale_ = 1;
  }

  Term keys() const { return Iota(ShapeOf(k_, 2, 3)); }

  void Add(const Term& bias) { bias_ = bias_ ? *bias_ + bias : bias; }
  void AddInput(size_t input) {
    if (node_.has_input(input)) Add(InputAs(node_, input, q_.dtype()));
  }
  void Allow(const std::string& allowed, double otherwise = kMasked) {
    Add(Select(allowed, q_.Number(0), q_.Number(otherwise)));
  }

  // What Attention and MultiHeadAttention share. `past` is the number of cached keys.
  void Mask(size_t input, const Term& past) {
    const double penalty = node_.number("mask_filter_value", -10000);
    if (node_.has_input(input)) Allow(Unpadded(input), penalty);
    if (!node_.flag("unidirectional", false)) return;
    // The last query sees every key, also where there are more new keys than queries.
    const Term steps = ShapeOf(q_, 2, 3);
    const Term queries = Unsqueeze(Iota(steps), {1});
    Allow(node_.Call("or", {Less(keys(), queries + past + 1), Equal(queries + 1, steps)}));
  }

  // `sinks` are one more score for each head, whose weight goes to no value.
  Term Attend(double softcap = 0, const std::optional<Term>& sinks = {}) const {
    const auto joined = [](const Term& y) { return JoinHeads(SwapTimeAndHeads(y)); };
    if (softcap <= 0 && !sinks) {
      Names others = {k_.name(), v_.name()};
      if (bias_) others.push_back(*bias_);
      return joined(q_.Call("attention", others, {{"scale", scale_}, {"zero_nan_weights", true}}));
    }
    Term scores = q_.Call("matmul", {k_}, {{"transpose_b", true}}) * scale_;
    if (softcap > 0) scores = (scores / softcap).Call("tanh") * softcap;
    if (bias_) scores = scores + *bias_;
    if (sinks) {
      const Term shape = Join({ShapeOf(scores, 0, 3), List(node_, {1})});
      scores = Join({scores, Unsqueeze(*sinks, {1, 2}).Call("expand", {shape})}, 3);
    }
    const Term weights = Columns(scores.Call("softmax"), List(node_, {0}), ShapeOf(k_, 2, 3));
    return joined(weights.Call("matmul", {v_}));
  }

 private:
  // A mask is 0 for padding. A vector lists where each sequence ends, and perhaps then its start.
  std::string Unpadded(size_t input) const {
    const Term mask = InputAs(node_, input, kI64);
    const int64_t rank = RankOf(node_, input);
    if (rank == 2 || rank == 3)
      return Unsqueeze(mask, rank == 2 ? Integers{1, 2} : Integers{1}) > 0;
    if (rank != 1) Fail("with a mask of rank {}", rank);
    const Term batch = ShapeOf(q_, 0, 1);
    const Term missing = batch * 2 - Count(mask);
    const Term checked =
        Require(missing, node_.Call("or", {Equal(missing, batch), Equal(missing, batch * 0)}),
                "the mask lists neither one nor two numbers for each sequence. Check its shape.");
    const Term bounds = Reshape(mask.Call("pad", {Join({List(node_, {0}), checked})}),
                                {List(node_, {2}), batch, List(node_, {1, 1, 1})});
    return node_.Call("and", {Less(keys(), At(bounds, 0, 0)), Less(At(bounds, 0, 1) - 1, keys())});
  }

  NodeContext& node_;
  Term q_;
  Term k_;
  Term v_;
  double scale_;
  std::optional<Term> bias_;
};

void RequireOff(NodeContext& node, const char* flag) {
  if (node.flag(flag, false)) Fail("with {} = 1", flag);
}

// `all` has the queries, the keys and the values side by side. The cache has the last two.
Scores SelfAttention(NodeContext& node, const Term& all, size_t mask_input, size_t cache_input) {
  RequireOff(node, "do_rotary");
  RequireOff(node, "past_present_share_buffer");
  node.Ignore("rotary_embedding_dim");
  const int64_t heads = Positive(node, "num_heads");
  const Term wide = IsHalf(all.dtype()) ? Cast(all, kF32) : all;
  Names inputs = {wide.name()};
  if (node.has("qkv_hidden_sizes")) inputs.push_back(node.Ints(node.integers("qkv_hidden_sizes")));
  std::vector<Term> parts;
  for (const std::string& part : node.CallForMany(3, "split", inputs, {{"axis", 2}})) {
    parts.push_back(HeadsOf(wide.Named(part), heads));
  }
  Term past = List(node, {0});
  if (node.has_input(cache_input)) {
    const Term cache = WideInput(node, cache_input);
    past = ShapeOf(cache, 3, 4);
    for (const int i : {0, 1}) parts[i + 1] = Join({At(cache, 0, i), parts[i + 1]}, 2);
  }
  if (node.has_output(1)) {
    const Term present = Join({Unsqueeze(parts[1], {0}), Unsqueeze(parts[2], {0})});
    node.SetOutput(1, Cast(present, all.dtype()));
  }
  Scores scores(node, parts[0], parts[1], parts[2]);
  scores.Mask(mask_input, past);
  return scores;
}

std::string Attention(NodeContext& node) {
  enum Slot : uint8_t { kInput, kWeights, kBias, kMask, kPast, kScoreBias };
  const Term all =
      Input(node, kInput).Call("linear", {node.input(kWeights), node.optional_input(kBias)});
  Scores scores = SelfAttention(node, all, kMask, kPast);
  scores.AddInput(kScoreBias);
  return Cast(scores.Attend(), all.dtype());
}

std::string QAttention(NodeContext& node) {
  enum Slot : uint8_t { kFactors, kBias = 2, kScales, kMask = 5, kZeroPoints, kPast = 8 };
  const auto factor = [&](size_t i) {
    return Centered(node, Input(node, kFactors + i), kZeroPoints + i);
  };
  const Term x = factor(0);
  const Term scales = WideInput(node, kScales) * WideInput(node, kScales + 1);
  const Term all = Cast(x.Call("matmul", {factor(1)}), kF32) * scales + WideInput(node, kBias);
  const DType result = node.dtype(kBias);
  return Cast(SelfAttention(node, Cast(all, result), kMask, kPast).Attend(), result);
}

// The query, the key or the value of a MultiHeadAttention.
Term ProjectedHeads(NodeContext& node, size_t slot, int64_t heads) {
  constexpr size_t kBias = 3;
  // All three may be packed into the first input, or the last two into the second.
  const size_t holder = !node.has_input(1)   ? 0
                        : !node.has_input(2) ? std::min<size_t>(slot, 1)
                                             : slot;
  Term x = WideInput(node, holder);
  if (holder < 2 && !node.has_input(holder + 1)) {
    x = JoinHeads(At(x, 3, static_cast<int64_t>(slot - holder)));
  } else if (node.rank(holder) == 4) {
    return x;  // It is a cache, which has its bias already.
  }
  if (node.has_input(kBias)) {
    const Term width = ShapeOf(x, 2);
    const Term bias = WideInput(node, kBias);
    const Term start = slot == 2 ? Count(bias) - width : width * static_cast<double>(slot);
    x = x + Columns(bias, start, start + width);
  }
  return HeadsOf(x, heads);
}

std::string MultiHeadAttention(NodeContext& node) {
  enum Slot : uint8_t { kMask = 4, kScoreBias, kPastKey };
  const int64_t heads = Positive(node, "num_heads");
  std::vector<Term> parts = {ProjectedHeads(node, 0, heads)};
  for (const size_t slot : {1, 2}) {
    Term part = ProjectedHeads(node, slot, heads);
    const size_t cache = kPastKey + slot - 1;
    if (node.has_input(cache)) part = Join({WideInput(node, cache), part}, 2);
    if (node.has_output(slot)) node.SetOutput(slot, Cast(part, node.dtype(0)));
    parts.push_back(part);
  }
  Scores scores(node, parts[0], parts[1], parts[2]);
  scores.Mask(kMask,
              node.has_input(kPastKey) ? ShapeOf(Input(node, kPastKey), 2, 3) : List(node, {0}));
  scores.AddInput(kScoreBias);
  return Cast(scores.Attend(), node.dtype(0));
}

// Each sequence of the batch has its own length. Its cache may be longer, and is then padded.
class GroupQueryWriter {
 public:
  explicit GroupQueryWriter(NodeContext& node)
      : node_(node),
        heads_(Positive(node, "num_heads")),
        key_heads_(Positive(node, "kv_num_heads")),
        steps_(ShapeOf(Input(node, kQuery), 1, 2)),
        lengths_(Unsqueeze(Flat(InputAs(node, kLastPositions, kI64)) + 1, {1})),
        past_((lengths_ - steps_).Call("relu")),
        positions_(past_ + Iota(steps_)) {}

  std::string Write() {
    const Term q = Embedded(Heads(kQuery), kQueryNorm, "q_norm_epsilon");
    Term k = Cached(kKey, kPastKey, Embedded(Heads(kKey), kKeyNorm, "k_norm_epsilon"));
    Term v = Cached(kValue, kPastValue, Heads(kValue));
    const Term total = Flat(InputAs(node_, kTotalLength, kI64));
    for (Term* term : {&k, &v}) {
      *term = Slice(*term, 2, List(node_, {0}), total);
      if (heads_ != key_heads_) *term = RepeatHeads(*term, 1, List(node_, {heads_}));
    }
    Scores scores(node_, q, k, v);
    const Term distances = Unsqueeze(positions_, {1, 3}) - scores.keys();
    scores.Allow(Less(scores.keys(), Unsqueeze(lengths_, {1, 3})));
    if (node_.flag("causal", true)) scores.Allow(distances > -1);
    if (const int64_t window = node_.integer("local_window_size", -1); window >= 0) {
      scores.Allow(Less(distances, List(node_, {window})));
    }
    scores.AddInput(kScoreBias);
    std::optional<Term> sinks;
    if (node_.integer("smooth_softmax", 0) == 1) sinks = Filled(List(node_, {1}), q.dtype(), 0);
    if (node_.has_input(kSinks)) sinks = WideInput(node_, kSinks);
    // Only an output that no rule writes depends on it.
    node_.Ignore("qk_output");
    return Cast(scores.Attend(node_.number("softcap", 0), sinks), node_.dtype(kQuery));
  }

 private:
  enum Slot : uint8_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastPositions,
    kTotalLength,
    kCosines,
    kSines,
    kPositions,
    kScoreBias,
    kSinks,
    kQueryNorm = 14,
    kKeyNorm
  };

  Term Heads(Slot slot) {
    const int64_t count = slot == kQuery ? heads_ : key_heads_;
    if (node_.has_input(kKey)) return HeadsOf(WideInput(node_, slot), count);
    const int64_t start = slot == kQuery ? 0 : heads_ + (slot - kKey) * key_heads_;
    const Term all = SplitHeads(WideInput(node_, kQuery), heads_ + 2 * key_heads_);
    return SwapTimeAndHeads(Slice(all, 2, List(node_, {start}), List(node_, {start + count})));
  }

  Term Embedded(Term x, Slot norm, const char* own_epsilon) {
    const double epsilon = node_.number(own_epsilon, node_.number("qk_norm_epsilon", 1e-6F));
    if (node_.has_input(norm)) {
      x = x.Call("rms_norm", {WideInput(node_, norm)}, {{"epsilon", epsilon}});
    }
    const bool interleaved = node_.flag("rotary_interleaved", false);
    if (!node_.flag("do_rotary", false)) {
      for (const Slot unused : {kCosines, kSines, kPositions}) node_.optional_input(unused);
      return x;
    }
    const Term positions =
        node_.has_input(kPositions) ? InputAs(node_, kPositions, kI64) : positions_;
    const auto table = [&](Slot slot) {
      return Unsqueeze(Cast(Gather(Input(node_, slot), positions), x.dtype()), {1});
    };
    return Rotated(x, table(kCosines), table(kSines), interleaved);
  }

  // Each sequence's past, then its new rows, and then zeros.
  Term Cached(Slot slot, Slot cache, const Term& added) {
    Term rows = added.Call("pad", {node_.Ints({0, 1}), "", node_.Ints({2})});
    Term stored = List(node_, {0});
    if (node_.has_input(cache)) {
      stored = ShapeOf(Input(node_, cache), 2, 3);
      rows = Join({WideInput(node_, cache), rows}, 2);
    }
    const Term total = Flat(InputAs(node_, kTotalLength, kI64));
    const Term past =
        Require(past_, node_.Call("and", {Less(past_ - 1, stored), Less(lengths_ - 1, total)}),
                "a sequence is longer than its cache or total_sequence_length. Check seqlens_k.");
    const Term time = Iota(Max(total, stored));
    const Term sources = Select(Less(time, past), time, stored + Min(time - past, steps_));
    const Term shape = Join({ShapeOf(added, 0, 2), List(node_, {1, 1})});
    const Term present = rows.Call(
        "gather_nd", {Unsqueeze(sources, {1, 3}).Call("expand", {shape})}, {{"batch_dims", 2}});
    if (node_.has_output(slot)) node_.SetOutput(slot, Cast(present, node_.dtype(kQuery)));
    return present;
  }

  NodeContext& node_;
  int64_t heads_;
  int64_t key_heads_;
  Term steps_;
  // Both are [batch, 1].
  Term lengths_;
  Term past_;
  // Of the new rows: [batch, steps].
  Term positions_;
};

std::string RotaryEmbedding(NodeContext& node) {
  RequireOff(node, "is_packed_batching");
  if (node.number("scale", 1) != 1) Fail("with scale = {}", node.number("scale"));
  const Term input = WideInput(node, 0);
  const bool joined = node.rank(0) != 4;
  const int64_t turned = node.integer("rotary_embedding_dim", 0);
  Term x = input;
  if (node.integer("num_heads", 0) > 0 && joined) {
    x = SplitHeads(input, node.integer("num_heads"));
  } else if (joined) {
    const Term size = ShapeOf(Input(node, 2), 1) * 2;
    x = Reshape(input, {ShapeOf(input, 0, 2), ShapeOf(input, 2) / size, size});
  }
  // A single position is that of the first step.
  const Term given = InputAs(node, 1, kI64);
  const Term positions = given + Iota(Extent(x, joined ? 1 : 2)).Where(Count(given) < 2);
  const auto table = [&](size_t slot) {
    Term rows = Cast(Gather(Input(node, slot), positions), x.dtype());
    if (turned > 0) rows = Columns(rows, List(node, {0}), List(node, {turned / 2}));
    return Unsqueeze(rows, {joined ? -2 : -3});
  };
  const Term y = Rotated(x, table(2), table(3), node.flag("interleaved", false));
  return Cast(joined ? JoinHeads(y) : y, node.dtype(0));
}

}  // namespace

void AddContribAttentionRules(Rules& rules) {
  rules["com.microsoft.Attention"] = Attention;
  rules["com.microsoft.GroupQueryAttention"] = [](NodeContext& node) {
    return GroupQueryWriter(node).Write();
  };
  rules["com.microsoft.MultiHeadAttention"] = MultiHeadAttention;
  rules["com.microsoft.QAttention"] = QAttention;
  rules["com.microsoft.RotaryEmbedding"] = RotaryEmbedding;
}

}  // namespace weir::onnx_import
