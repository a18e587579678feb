#pragma once

// The steps that make an exported model fit for training. They know particular ops, so they are
// here and not in the executor, which calls them in this order.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "operators/adapt/editable_model.h"
#include "operators/adapt/model_facts.h"

namespace weir::adapt {

using Notices = std::vector<std::string>;

// Makes a persistable of every weight and of every batch norm's statistics, gives a tensor of its
// own to each that the exporter merged with an equal one, and marks the parameters.
void SeparateWeights(EditableModel& model, bool keep_ties, Notices& notices);

// Gives the last linear layer before the output `classes` outputs, and random weights.
void ReplaceHead(EditableModel& model, const std::string& output, int64_t classes, uint64_t seed,
                 Notices& notices);

// The steps below edit a copy of the model, which has one output.

// How many axes of the output follow that of the classes, going by the last softmax, matrix product
// or convolution, and the views and transposes after it; nothing if that does not tell.
std::optional<size_t> AxesAfterClasses(EditableModel& scorer);

// Bypasses a final softmax, log softmax or sigmoid.
void ExposeLogits(EditableModel& scorer, Notices& notices);

struct Parameter {
  std::string name;
  // Those that use it as a weight come first.
  std::vector<Op> readers;
  // What it is if it was hardly meant to be learnt, such as "a mask".
  std::string why_fixed;
  // Whether a gradient can come from the output.
  bool affects_output = false;
};

// `scorer` says what affects the output.
std::vector<Parameter> ListParameters(EditableModel& model, const EditableModel& scorer);

// The persistables that are the mean or the variance of a batch norm.
std::vector<std::string> ListStatistics(EditableModel& model);

// Makes the scorer valid for any number of examples if that is provable, and returns 0. Otherwise
// it returns the one batch size that is valid.
int64_t Rebatch(EditableModel& scorer, Notices& notices);

// Brings the output into the shape [examples, classes, ...].
void MoveClassesToAxis1(EditableModel& scorer, std::optional<size_t> axes_after, Notices& notices);

}  // namespace weir::adapt
