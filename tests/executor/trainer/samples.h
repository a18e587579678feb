#pragma once

// Small models and data sets for the tests of the Trainer.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/support/models.h"
#include "weir/trainer.h"

namespace weir {

// y = x @ w + b, with x: f32[BATCH, 2] and three outputs. A number as `batch` is baked in.
Model LinearModel(const std::string& batch = "batch");
// The same behind a dense layer with batch norm and dropout, so that a step has every kind of
// state.
Model StatefulModel(double dropout = 0.25);

// Seeded numbers from -1 to 1.
Tensor Noise(const Shape& shape, uint32_t seed);
// Points "x" in the plane, in three classes that straight lines divide.
Dataset Points(int64_t count);

// Trains to the end, and returns the report of each step.
std::vector<StepReport> Reports(Trainer& trainer);

using Weights = std::map<std::string, std::vector<double>>;
Weights WeightsOf(const Model& model);
Weights Trained(const Model& model, const Dataset& data, const TrainerOptions& options);

}  // namespace weir
