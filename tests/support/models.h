#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "weir/weir.h"

namespace weir {

// A model in the text language, without its version line.
Model ModelFromText(const std::string& text);

// f32 values from `low` to `high`, the same for the same seed.
Tensor RandomFloats(const Shape& shape, unsigned seed, float low = -1, float high = 1);

// Random f32 feeds for the inputs, whose shapes must be fixed.
Feeds RandomFeeds(const Program& program);
// The model in the text, with each input whose name starts with `w` as a parameter near 1.
Model WithRandomWeights(const std::string& text);

std::vector<float> FloatsOf(const Tensor& tensor);

// Whether the f32 tensors agree to within `tolerance` of the expected one's largest value.
::testing::AssertionResult AreClose(const Tensor& actual, const Tensor& expected,
                                    double tolerance = 1e-5);

// The steps' types, without views and reorders.
std::vector<std::string> WorkingTypes(const std::vector<StepInfo>& steps);

bool HasOneDnn();

}  // namespace weir
