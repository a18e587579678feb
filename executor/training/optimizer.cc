#include "executor/training/optimizer.h"

#include <cmath>
#include <set>
#include <utility>

#include "framework/ir/program_names.h"
#include "operators/builtins.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

using Names = std::vector<std::string>;

void RequireNotNegative(std::string_view what, double value) {
  if (!std::isfinite(value) || value < 0) {
    Fail("{} is {}. Use a finite number of 0 or more.", what, value);
  }
}

void RequireBelowOne(std::string_view what, double value) {
  if (std::isnan(value) || value < 0 || value >= 1) {
    Fail("{} is {}. Use a number from 0 up to, but not including, 1.", what, value);
  }
}

void CheckParameters(const Model& model, const std::vector<Gradient>& gradients) {
  if (gradients.empty()) Fail("there is nothing to optimize. Pass what AppendBackward returned.");
  std::set<std::string> updated = UpdatedVariables(model.program, OpRole::kOptimize);
  const std::vector<Persistable>& persistables = model.program.persistables();
  for (const Gradient& gradient : gradients) {
    const std::string& name = gradient.variable;
    if (std::ranges::find(persistables, name, &Persistable::name) == persistables.end()) {
      Fail("{} is not a persistable, so no optimizer can change it. Leave its gradient out.",
           Quoted(name));
    }
    const DType dtype = model.scope.Get(name).dtype();
    if (dtype != DType::kF32 && dtype != DType::kF64) {
      Fail("{} is {}, in which small updates would be lost. Keep it in f32 or f64, or freeze it.",
           Quoted(name), ToString(dtype));
    }
    if (!updated.insert(name).second) {
      Fail("{} would be updated twice in a step. Give it to one optimizer, once.", Quoted(name));
    }
  }
}

// Works on a copy of the program, so that an error leaves the model as it was.
class OptimizerWriter {
 public:
  OptimizerWriter(const Model& model, const OptimizerOptions& options)
      : program_(model.program),
        scope_(model.scope),
        options_(options),
        names_(NamesIn(model.program)) {}

  void Write(std::vector<Gradient> gradients) {
    if (options_.apply_when.empty()) return WriteStep(gradients);
    for (auto& [parameter, gradient] : gradients) {
      std::string total = AddStateLike(parameter, "@GRAD_SUM");
      AppendUpdate("accumulate", parameter, {total, gradient});
      gradient = std::move(total);
    }
    const std::vector<int> branches = {program_.AddBlock(0), program_.AddBlock(0)};
    block_ = branches[0];
    WriteStep(gradients);
    for (const auto& [parameter, total] : gradients) AppendUpdate("clear", parameter, {total});
    program_.AppendOp(0, {.type = kIfOp,
                          .inputs = {options_.apply_when},
                          .name = names_.Take("optimizer@APPLY"),
                          .blocks = branches,
                          .role = OpRole::kOptimize});
  }

  void Commit(Model& model) {
    Verify(program_);
    for (auto& [name, tensor] : state_) model.scope.Set(name, std::move(tensor));
    model.program = std::move(program_);
  }

 private:
  std::string AddState(const std::string& stem, DType dtype, const Shape& shape) {
    std::string name = names_.Take(stem);
    // Another program on this scope may have an optimizer too.
    while (scope_.Find(name).defined()) name = names_.Take(stem);
    program_.AddPersistable({name, TensorType::Of(dtype, shape), false});
    state_.emplace_back(name, Tensor(dtype, shape));
    return name;
  }

  std::string AddStateLike(const std::string& parameter, const char* suffix) {
    const Tensor value = scope_.Get(parameter);
    return AddState(parameter + suffix, value.dtype(), value.shape());
  }

  std::string Call(std::string type, const std::string& stem, Names inputs,
                   Attributes attributes = {}, OpRole role = OpRole::kOptimize) {
    std::string name = names_.Take(stem);
    program_.AppendOp(
        block_,
        {std::move(type), std::move(inputs), {name}, std::move(attributes), name, {}, role});
    return name;
  }

  void AppendUpdate(const std::string& type, const std::string& subject, Names inputs,
                    Attributes attributes = {}) {
    program_.AppendOp(block_, {.type = type,
                               .inputs = std::move(inputs),
                               .attributes = std::move(attributes),
                               .name = names_.Take(subject + "/" + type),
                               .role = OpRole::kOptimize});
  }

  void WriteStep(const std::vector<Gradient>& gradients) {
    const std::string counter = AddState(kOptimizerStep, DType::kI64, {});
    const std::string one =
        Call(kConstantOp, "optimizer@ONE", {}, {{"value", Tensor::Scalar<int64_t>(1)}});
    step_ = Call("add", "optimizer@THIS_STEP", {counter, one});
    AppendUpdate("assign", counter, {counter, step_});
    rate_ = Call("lr_schedule", kOptimizerLearningRate, {step_}, Schedule(), OpRole::kLrSched);
    if (options_.clip_norm > 0) {
      Names all(gradients.size());
      std::ranges::transform(gradients, all.begin(), &Gradient::gradient);
      scale_ =
          Call("clip_factor", "optimizer@CLIP_FACTOR", all, {{"max_norm", options_.clip_norm}});
    }
    for (const Gradient& gradient : gradients) WriteUpdate(gradient);
  }

  Attributes Schedule() const {
    Attributes attributes = {{"learning_rate", options_.learning_rate},
                             {"warmup_steps", options_.warmup_steps}};
    if (options_.decay != Decay::kNone) {
      attributes["decay"] = options_.decay == Decay::kLinear ? "linear" : "cosine";
      attributes["total_steps"] = options_.total_steps;
    }
    return attributes;
  }

  void WriteUpdate(const Gradient& gradient) {
    const std::string& parameter = gradient.variable;
    std::string type = "sgd";
    Names inputs = {parameter, gradient.gradient, rate_};
    Attributes attributes;
    if (options_.optimizer == Optimizer::kMomentum) {
      type = "momentum";
      inputs.push_back(AddStateLike(parameter, "@VELOCITY"));
      attributes = {{"momentum", options_.momentum}};
    } else if (options_.optimizer != Optimizer::kSgd) {
      type = options_.optimizer == Optimizer::kAdam ? "adam" : "adamw";
      inputs.insert(inputs.end(), {AddStateLike(parameter, "@MOMENT1"),
                                   AddStateLike(parameter, "@MOMENT2"), step_});
      attributes = {
          {"beta1", options_.beta1}, {"beta2", options_.beta2}, {"epsilon", options_.epsilon}};
    }
    if (options_.weight_decay) attributes["weight_decay"] = *options_.weight_decay;
    if (!scale_.empty()) inputs.push_back(scale_);
    AppendUpdate(type, parameter, std::move(inputs), std::move(attributes));
  }

  Program program_;
  Scope scope_;
  const OptimizerOptions& options_;
  UniqueNames names_;
  std::vector<std::pair<std::string, Tensor>> state_;
  int block_ = 0;
  // The scalars that every update reads.
  std::string step_;
  std::string rate_;
  std::string scale_;
};

void CheckOptimizerOptions(const OptimizerOptions& options) {
  RequireNotNegative("the learning rate", options.learning_rate);
  RequireNotNegative("the weight decay", options.weight_decay.value_or(0));
  RequireNotNegative("the norm to clip to", options.clip_norm);
  RequireBelowOne("the momentum", options.momentum);
  RequireBelowOne("beta1", options.beta1);
  RequireBelowOne("beta2", options.beta2);
  if (!std::isfinite(options.epsilon) || options.epsilon <= 0) {
    Fail("epsilon is {}. Use a small number above 0.", options.epsilon);
  }
  if (options.warmup_steps < 0) {
    Fail("the warm-up has {} steps. Use 0 or more.", options.warmup_steps);
  }
  if (options.decay != Decay::kNone && options.total_steps <= options.warmup_steps) {
    Fail(
        "of {} steps in all, a warm-up of {} leaves none for the decay. Use more steps or a "
        "shorter warm-up.",
        options.total_steps, options.warmup_steps);
  }
}

}  // namespace

std::set<std::string> UpdatedVariables(const Program& program, std::optional<OpRole> role) {
  std::set<std::string> updated;
  for (const Block& block : program.blocks()) {
    for (const Op& op : block.ops) {
      if (role && op.role != *role) continue;
      const OpDef& def = KnownOps().Get(op.type);
      for (size_t i = 0; i < op.inputs.size(); ++i) {
        if (def.input(i).updated) updated.insert(op.inputs[i]);
      }
    }
  }
  return updated;
}

void AppendOptimizer(Model& model, const std::vector<Gradient>& gradients,
                     const OptimizerOptions& options) {
  CheckOptimizerOptions(options);
  Verify(model.program);
  CheckParameters(model, gradients);
  OptimizerWriter writer(model, options);
  writer.Write(gradients);
  writer.Commit(model);
}

}  // namespace weir
