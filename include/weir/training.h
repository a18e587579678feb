#pragma once

// Turns a Model into a training step: a loss, its gradients, an optimizer and phase markers.
// Each function leaves its argument unchanged if it throws.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/model.h"

namespace weir {

enum class Loss {
  // Logits with the classes on axis 1, and integer labels without that axis.
  kCrossEntropy,
  // Logits, and targets from 0 to 1 of the same shape.
  kBinaryCrossEntropy,
  kMeanSquaredError,
};

// Appends the mean loss, with the role Loss, and returns its variable.
std::string AppendLoss(Program& program, Loss loss, const std::string& prediction,
                       const std::string& labels);

// Makes each batch norm use the statistics of its batch, and move its stored ones towards them by
// this share in every run. Call it before AppendBackward, on a copy of the inference program.
void UseBatchStatistics(Program& program, double momentum = 0.1);

struct BackwardOptions {
  // Variables of block 0, such as parameters or inputs. Left empty, every parameter that the loss
  // depends on.
  std::vector<std::string> with_respect_to;
  // Variables that count as constants. A parameter that is listed here is frozen.
  std::vector<std::string> stop_gradient;
};

struct Gradient {
  std::string variable;
  // The new variable that holds the gradient: `variable` and "@GRAD", unless that is taken.
  std::string gradient;
};

// Appends the ops that compute the gradients of the sum of `loss`'s elements. The forward ops stay
// as they are. Throws, naming the op, if a gradient must pass one that has no rule.
std::vector<Gradient> AppendBackward(Model& model, const std::string& loss,
                                     const BackwardOptions& options = {});

enum class Optimizer { kSgd, kMomentum, kAdam, kAdamW };

// How the learning rate falls from the end of the warm-up to `total_steps`.
enum class Decay { kNone, kLinear, kCosine };

struct OptimizerOptions {
  Optimizer optimizer = Optimizer::kAdam;
  double learning_rate = 1e-3;
  // For kMomentum.
  double momentum = 0.9;
  // For kAdam and kAdamW.
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  // Left out, 0.01 for kAdamW and 0 for the others.
  std::optional<double> weight_decay;
  Decay decay = Decay::kNone;
  int64_t warmup_steps = 0;
  int64_t total_steps = 0;
  // If above 0, the gradients are scaled down together until their joint norm is at most this.
  double clip_norm = 0;
  // If set, a bool variable. Gradients are then summed over runs, and applied in each run in which
  // it is true.
  std::string apply_when;
};

// Appends the ops that update each parameter from its gradient, and adds the optimizer's state to
// the program and the scope. From then on, every run of the program is a training step.
void AppendOptimizer(Model& model, const std::vector<Gradient>& gradients,
                     const OptimizerOptions& options = {});

// Puts `marker` ops around the forward and the backward ops of block 0, going by their roles. A
// phase that has its markers keeps them.
void InsertPhaseMarkers(Program& program);

}  // namespace weir
