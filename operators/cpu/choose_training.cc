// Optimizers and dropout.

#include "operators/cpu/kernels/dropout.h"
#include "operators/cpu/kernels/optimizers.h"
#include "operators/cpu/library.h"

namespace weir::cpu {
namespace {

KernelFactory UpdateFactory(ParameterUpdate::Kind kind) {
  return [kind](const Problem& p) {
    using enum ParameterUpdate::Kind;
    const size_t scale_input = p.def().inputs.size() - 1;
    ParameterUpdate::Params params{.kind = kind,
                                   .dtype = p.dtype(),
                                   .count = p.inputs[0].size(),
                                   .weight_decay = p.number("weight_decay"),
                                   .scale_input = p.has_input(scale_input) ? scale_input : 0,
                                   .threads = p.threads};
    if (kind == kMomentum) params.beta1 = p.number("momentum");
    if (kind == kAdam || kind == kAdamW) {
      params.beta1 = p.number("beta1");
      params.beta2 = p.number("beta2");
      params.epsilon = p.number("epsilon");
    }
    return Accept<ParameterUpdate>(params);
  };
}

KernelChoice ChooseAccumulate(const Problem& p) {
  return Accept<Accumulate>({p.op().type == "clear", p.dtype(), p.inputs[0].size(), p.threads});
}

KernelChoice ChooseSchedule(const Problem& p) {
  using enum LearningRateSchedule::Decay;
  LearningRateSchedule::Params params{p.number("learning_rate"), kNone, p.integer("warmup_steps"),
                                      p.integer("total_steps")};
  if (p.text("decay") == "linear") params.decay = kLinear;
  if (p.text("decay") == "cosine") params.decay = kCosine;
  return Accept<LearningRateSchedule>(params);
}

KernelChoice ChooseClipFactor(const Problem& p) {
  ClipFactor::Params params{.max_norm = p.number("max_norm"), .threads = p.threads};
  for (const Operand& gradient : p.inputs) {
    if (!IsF32OrF64(gradient.dtype)) return DeclineDType(gradient.dtype);
    params.inputs.push_back({gradient.dtype, gradient.size()});
  }
  return Accept<ClipFactor>(params);
}

KernelChoice ChooseDropout(const Problem& p) {
  if (!p.has_input(1)) return Decline("without a key it drops nothing");
  if (!IsF32OrF64(p.dtype())) return DeclineDType(p.dtype());
  return InPlace(Accept<Dropout>(
      {p.dtype(), p.output().size(), p.number("ratio"), p.integer("seed"), p.threads}));
}

}  // namespace

void AddTrainingKernels(KernelLibrary& library) {
  using enum ParameterUpdate::Kind;
  library.Add("sgd", UpdateFactory(kSgd));
  library.Add("momentum", UpdateFactory(kMomentum));
  library.Add("adam", UpdateFactory(kAdam));
  library.Add("adamw", UpdateFactory(kAdamW));
  for (const char* type : {"accumulate", "clear"}) library.Add(type, ChooseAccumulate);
  library.Add("lr_schedule", ChooseSchedule);
  library.Add("clip_factor", ChooseClipFactor);
  library.Add("dropout", ChooseDropout);
}

}  // namespace weir::cpu
