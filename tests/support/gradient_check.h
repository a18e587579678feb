#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "weir/weir.h"

// Both work on a sum of all the elements of a model's float outputs, with seeded random weights.
namespace weir {

// The gradients by the model's float inputs, and then by its parameters.
std::vector<Tensor> GradientsOf(const Model& model, const Feeds& feeds,
                                const ExecutorOptions& options = {});

// Whether those of an f64 model are its central differences, with passes on and off.
::testing::AssertionResult GradientsMatchDifferences(const Model& model, const Feeds& feeds);

}  // namespace weir
