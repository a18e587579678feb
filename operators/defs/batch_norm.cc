// Batch norm with stored statistics and with those of the batch. The channels are axis 1.

#include "operators/defs/batch_norm.h"

#include <numeric>

#include "framework/ir/grad_context.h"
#include "framework/problem.h"
#include "operators/defs/defs.h"
#include "operators/defs/rule_parts.h"
#include "platform/fail.h"

namespace weir {
namespace {

// Checks that the inputs from `first` up to `last` have one value for each channel of input `x`.
Dim InferChannels(const InferContext& c, size_t x, size_t first, size_t last) {
  c.RequireRank(x, 2);
  Dim channels = c.dims(x)[1];
  for (size_t i = first; i < last; ++i) {
    c.RequireRank(i, 1, 1);
    channels = RequireEqual(channels, c.dims(i)[0], "the numbers of channels");
  }
  return channels;
}

// Goes between a tensor of this rank and vectors with one value for each of its channels.
class Channels {
 public:
  Channels(Emitter& emitter, size_t rank) : emitter_(&emitter), others_(rank - 1) {
    std::iota(others_.begin(), others_.end(), 1);
    others_[0] = 0;
  }

  Term Spread(const Term& vector) const {
    return vector.Call("unsqueeze", {emitter_->Ints(others_)});
  }
  Term Sum(const Term& tensor) const { return Reduce("reduce_sum", tensor); }
  Term Mean(const Term& tensor) const { return Reduce("reduce_mean", tensor); }

 private:
  Term Reduce(const char* type, const Term& tensor) const {
    return tensor.Call(type, {emitter_->Ints(others_)}, {{"keepdims", false}});
  }

  Emitter* emitter_;
  std::vector<int64_t> others_;
};

Term DeviationOf(const OpView& norm, const Term& variance) {
  return (variance + norm.number("epsilon")).Call("sqrt");
}

// Accumulates the gradients of x, the scale and the bias, and returns the last two.
std::pair<Term, Term> AccumulateNormGradients(GradContext& c, const Term& mean,
                                              const Term& variance, bool batch_statistics) {
  const std::vector<std::string> gradients = c.emitter().CallForMany(
      3, kBatchNormGradOp, {c.output_grad(), c.input(0), c.input(1), mean, variance},
      {{"epsilon", c.number("epsilon")}, {"batch_statistics", batch_statistics}});
  for (size_t i = 0; i < gradients.size(); ++i) c.Accumulate(i, gradients[i]);
  return {mean.Named(gradients[1]), mean.Named(gradients[2])};
}

void StoredStatisticsGradient(GradContext& c) {
  const Term scale = c.input(1);
  const Term variance = c.input(kVarianceInput);
  const auto [dscale, dbias] = AccumulateNormGradients(c, c.input(kMeanInput), variance, false);
  if (c.wants(kMeanInput)) c.Accumulate(kMeanInput, -dbias * scale / DeviationOf(c, variance));
  if (c.wants(kVarianceInput)) {
    c.Accumulate(kVarianceInput, dscale * scale * -0.5 / (variance + c.number("epsilon")));
  }
}

OpDef BatchNormOp() {
  return {
      .name = kBatchNormOp,
      .inputs = {{"x"},
                 {.name = "scale", .weight = true},
                 {.name = "bias", .weight = true},
                 {"mean"},
                 {"variance"}},
      .attributes = {{"epsilon", 1e-5}},
      .infer =
          [](InferContext& c) {
            InferChannels(c, 0, 1, c.input_count());
            c.SetOutput(c.CommonFloatDType(), c.dims(0));
          },
      .flops = PerElement(2),
      .gradient = StoredStatisticsGradient,
  };
}

std::string DecomposeTraining(const Problem& p, Emitter& e) {
  const Channels channels(e, p.shape(0).rank());
  const Term x = InputOf(p, e, 0);
  const Term mean = channels.Mean(x);
  const Term centered = x - channels.Spread(mean);
  const Term variance = channels.Mean(centered * centered);
  e.SetOtherOutput(1, mean);
  e.SetOtherOutput(2, variance);
  return x.Call(kBatchNormOp, {p.op().inputs[1], p.op().inputs[2], mean, variance},
                {{"epsilon", p.number("epsilon")}});
}

void BatchStatisticsGradient(GradContext& c) {
  const Term mean = c.output(1);
  if (c.has_output_grad(0)) AccumulateNormGradients(c, mean, c.output(2), true);
  if (!c.wants(0) || (!c.has_output_grad(1) && !c.has_output_grad(2))) return;
  const Channels channels(c.emitter(), c.rank(0));
  const Term x = c.input(0);
  const Term count = CastTo(x.Call("size").Call("div", {mean.Call("size")}), x.dtype());
  c.Accumulate(0, channels.Spread(c.output_grad(1) / count) +
                      (x - channels.Spread(mean)) * channels.Spread(c.output_grad(2) * 2 / count));
}

// Gives y, and the batch's mean and biased variance.
OpDef BatchNormTrainingOp() {
  return {
      .name = kBatchNormTrainingOp,
      .inputs = {{"x"}, {.name = "scale", .weight = true}, {.name = "bias", .weight = true}},
      .outputs = 3,
      .attributes = {{"epsilon", 1e-5}},
      .infer =
          [](InferContext& c) {
            const Dim channels = InferChannels(c, 0, 1, 3);
            c.SetOutput(c.CommonFloatDType(), c.dims(0));
            for (const size_t output : {1, 2}) c.SetOutput(c.dtype(0), {channels}, output);
          },
      .flops = PerElement(6),
      .decompose = DecomposeTraining,
      .gradient = BatchStatisticsGradient,
  };
}

std::string DecomposeGrad(const Problem& p, Emitter& e) {
  const Channels channels(e, p.shape(0).rank());
  const Term deviation = DeviationOf(p, InputOf(p, e, kVarianceInput));
  const Term standard =
      (InputOf(p, e, 1) - channels.Spread(InputOf(p, e, kMeanInput))) / channels.Spread(deviation);
  Term dy = InputOf(p, e, 0);
  const Term dscale = channels.Sum(dy * standard);
  const Term dbias = channels.Sum(dy);
  e.SetOtherOutput(1, dscale);
  e.SetOtherOutput(2, dbias);
  if (p.flag("batch_statistics")) {
    const auto count = static_cast<double>(p.shape(0)[0] * SizeOfAxes(p.shape(0), 2));
    dy = dy - channels.Spread(dbias / count) - standard * channels.Spread(dscale / count);
  }
  return dy * channels.Spread(InputOf(p, e, 2) / deviation);
}

// Gives the gradients of x, the scale and the bias.
OpDef BatchNormGradOp() {
  return {
      .name = kBatchNormGradOp,
      .inputs = {{"dy"}, {"x"}, {"scale"}, {"mean"}, {"variance"}},
      .outputs = 3,
      .attributes = {{"epsilon", 1e-5}, {"batch_statistics", false}},
      .infer =
          [](InferContext& c) {
            const Dim channels = InferChannels(c, 1, 2, c.input_count());
            c.RequireRank(0, c.rank(1), c.rank(1));
            for (size_t axis = 0; axis < c.rank(0); ++axis) {
              RequireEqual(c.dims(0)[axis], c.dims(1)[axis], "the sizes of dy and x");
            }
            c.SetOutput(c.CommonFloatDType(), c.dims(1));
            for (const size_t output : {1, 2}) c.SetOutput(c.dtype(0), {channels}, output);
          },
      .flops = PerElement(9),
      .decompose = DecomposeGrad,
  };
}

void InferUpdate(InferContext& c) {
  constexpr size_t kX = 4;
  c.CommonFloatDType();
  InferChannels(c, kX, 0, kX);
  const Dims& x = c.dims(kX);
  const Dim count = Product(x[0], Product({x.begin() + 2, x.end()}));
  if (count.is_number() && count.value() < 2) {
    Fail(
        "the batch has {} for each channel, too few for a variance. Use a larger batch, or "
        "freeze the batch norms.",
        count.value() == 0 ? "no values" : "one value");
  }
  const double momentum = c.number("momentum");
  if (!(momentum >= 0 && momentum <= 1)) Fail("momentum is {}. Use a value from 0 to 1.", momentum);
}

// Moves stored statistics towards the mean and the unbiased variance of the batch x.
OpDef UpdateStatisticsOp() {
  return {
      .name = kUpdateStatisticsOp,
      .inputs = {{.name = "stored_mean", .updated = true},
                 {.name = "stored_variance", .updated = true},
                 {"mean"},
                 {"variance"},
                 {.name = "x", .shape_only = true}},
      .outputs = 0,
      .attributes = {{"momentum", 0.1}},
      .infer = InferUpdate,
  };
}

}  // namespace

void AddBatchNormOps(OpRegistry& ops) {
  ops.Add(BatchNormOp());
  ops.Add(BatchNormTrainingOp());
  ops.Add(BatchNormGradOp());
  ops.Add(UpdateStatisticsOp());
}

}  // namespace weir
