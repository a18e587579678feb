#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/model.h"
#include "weir/trainer.h"
#include "weir/training.h"

namespace weir {

struct AdaptOptions {
  Loss loss = Loss::kCrossEntropy;
  // The output to train on; the first if empty.
  std::string output;
  // Patterns as overrides take them, which match a parameter's name or an op that reads it. With
  // none in `train`, all are trained that `freeze` does not match.
  std::vector<std::string> train;
  std::vector<std::string> freeze;
  // Whether parameters that the exporter merged, because they were equal, stay one.
  bool keep_ties = false;
  // If above 0, the last linear layer is replaced by a new one with this many outputs.
  int64_t num_classes = 0;
  uint64_t seed = 0;
};

// A model that was exported for inference, made fit for training.
struct AdaptedModel {
  // The caller's model with its own signature, with weights untied and any new head.
  Model model;
  // The same on the same scope, for training. Its one output is what the loss takes, and the first
  // axis of each input is the example. Only what is trained is a parameter in it.
  Program scorer;
  // The only batch size for which the scorer is valid; 0 if it is for any.
  int64_t fixed_batch = 0;
  std::vector<ParameterUse> parameters;
  // A sentence for each thing that was changed.
  std::vector<std::string> notices;
};

// Leaves `model` as it is: the result has its own scope, and its own copy of each trained
// parameter. Throws if nothing can be trained, or if a pattern matches nothing.
AdaptedModel Adapt(const Model& model, const AdaptOptions& options);

}  // namespace weir
