// Each loss gives its mean over the examples, as a scalar.

#include "framework/ir/grad_context.h"
#include "framework/problem.h"
#include "operators/defs/defs.h"
#include "operators/defs/rule_parts.h"
#include "platform/fail.h"

namespace weir {
namespace {

constexpr char kLikelihoodOp[] = "negative_log_likelihood";

int64_t PerPrediction(const Problem& p) { return 5 * p.inputs[0].size(); }

// Nothing broadcasts: [N, 1] against [N] would quietly compare every pair.
void RequireSameSizes(const Dims& predictions, const Dims& labels) {
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    RequireEqual(predictions[axis], labels[axis], "the sizes of the predictions and the labels");
  }
}

void InferWithClasses(InferContext& c) {
  if (!IsFloat(c.dtype(0))) c.CommonFloatDType();
  c.RequireRank(0, 2);
  c.RequireIndices(1);
  c.RequireRank(1, c.rank(0) - 1, c.rank(0) - 1);
  Dims examples = c.dims(0);
  examples.erase(examples.begin() + 1);
  RequireSameSizes(examples, c.dims(1));
  c.SetOutput(c.dtype(0), {});
}

void InferWithTargets(InferContext& c) {
  c.RequireRank(1, c.rank(0), c.rank(0));
  RequireSameSizes(c.dims(0), c.dims(1));
  c.SetOutput(c.CommonFloatDType(), {});
}

std::string Mean(const Term& losses) {
  return losses.Call("reduce_mean", {}, {{"keepdims", false}});
}

// The gradient of the loss of one label.
Term ShareOfEach(GradContext& g) {
  const Term dy = g.output_grad();
  return CastTo(CastTo(dy, DType::kF64) / CastTo(g.input(1).Call("size"), DType::kF64), dy.dtype());
}

void CrossEntropyGradient(GradContext& g) {
  const Term logits = g.input(0);
  const Term count(g.emitter(), logits.Call("shape", {}, {{"start", 1}, {"end", 2}}), DType::kI64);
  const std::string ones =
      g.emitter().Call("constant_of_shape", {g.ShapeOf(logits.Call("shape", {}, {{"start", 2}}))},
                       {{"value", Tensor::Scalar(int64_t{1})}});
  const Term along_axis_1 = count.Call("concat", {ones}, {{"axis", 0}});
  const Term classes =
      count.Number(0).Call("range", {count, count.Number(1)}).Call("reshape", {along_axis_1});
  const Term labels = CastTo(g.input(1), DType::kI64).Call("unsqueeze", {g.Ints({1})});
  const Term one_hot = logits.Number(1).Where(labels.Call("equal", {classes}));
  g.Accumulate(0, (logits.Call("softmax", {}, {{"axis", 1}}) - one_hot) * ShareOfEach(g));
}

OpDef CrossEntropyOp() {
  return {
      .name = "cross_entropy",
      .inputs = {{"logits"}, {"labels"}},
      .infer = InferWithClasses,
      .flops = PerPrediction,
      .decompose =
          [](const Problem& p, Emitter& e) {
            const Term logarithms = InputOf(p, e, 0).Call("log_softmax", {}, {{"axis", 1}});
            const std::string labels = e.Call(kCastOp, {p.op().inputs[1]}, {{"to", "i64"}});
            return logarithms.Call(kLikelihoodOp, {labels}).name();
          },
      .gradient = CrossEntropyGradient,
  };
}

OpDef BinaryCrossEntropyOp() {
  return {
      .name = "binary_cross_entropy",
      .inputs = {{"logits"}, {"targets"}},
      .infer = InferWithTargets,
      .flops = PerPrediction,
      .decompose =
          [](const Problem& p, Emitter& e) {
            // softplus(x) - x * t, without the cancellation at large x.
            const Term x = InputOf(p, e, 0);
            return Mean(x.Call("relu") - x * InputOf(p, e, 1) + (-x.Call("abs")).Call("softplus"));
          },
      .gradient =
          [](GradContext& g) {
            const Term share = ShareOfEach(g);
            g.Accumulate(0, (g.input(0).Call("sigmoid") - g.input(1)) * share);
            g.Accumulate(1, -(g.input(0) * share));
          },
  };
}

OpDef MeanSquaredErrorOp() {
  return {
      .name = "mean_squared_error",
      .inputs = {{"predictions"}, {"targets"}},
      .infer = InferWithTargets,
      .flops = PerPrediction,
      .decompose =
          [](const Problem& p, Emitter& e) {
            const Term error = InputOf(p, e, 0) - InputOf(p, e, 1);
            return Mean(error * error);
          },
      .gradient =
          [](GradContext& g) {
            const Term by_predictions = (g.input(0) - g.input(1)) * (ShareOfEach(g) * 2);
            g.Accumulate(0, by_predictions);
            g.Accumulate(1, -by_predictions);
          },
  };
}

}  // namespace

void AddLossOps(OpRegistry& ops) {
  ops.Add(CrossEntropyOp());
  ops.Add(BinaryCrossEntropyOp());
  ops.Add(MeanSquaredErrorOp());
  // Unlike a gather, it refuses negative labels.
  ops.Add({.name = kLikelihoodOp,
           .inputs = {{"logarithms"}, {"labels"}},
           .traits = {.internal = true},
           .infer = InferWithClasses});
}

}  // namespace weir
