#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "executor/checks/difference.h"
#include "executor/checks/plain_path.h"
#include "weir/executor.h"

namespace weir {

struct CompareOptions {
  Place place;
  ExecutorOptions executor;
  Tolerance tolerance;
};

// One result of one step, beside the plain path's.
struct StepDifference {
  StepInfo step;
  // Counts from 1. A step in a loop has many calls.
  int64_t call = 1;
  // The steps just before it whose results the model has no name for, as when an op is decomposed.
  // The difference may arise in one of them.
  std::vector<StepInfo> parts;
  std::string variable;
  Difference difference;
};

// The run as it stood when a step departed.
struct Evidence {
  PlainPath path;
  std::string variable;
  Tensor actual;
  Tensor expected;
};

struct Comparison {
  int64_t compared_calls = 0;
  // The steps that have effects, or whose inputs the plain path cannot get.
  std::vector<std::string> skipped_steps;
  // In execution order, with the first call of each step that departs.
  std::vector<StepDifference> departures;
  // Of the steps that differ within the tolerance.
  std::optional<StepDifference> closest;
  // Of each fetch from a whole run of the plain path, in which rounding adds up. Empty if the
  // program has effects or the run failed.
  std::vector<Difference> outputs;
  // The error that ended the run after a departure.
  std::string failure;
  // It refers to the model.
  std::optional<Evidence> evidence;
};

// Runs the model once, as the options say, and checks each step against the plain path from that
// step's own inputs.
Comparison CompareWithPlainPath(const Model& model, const Feeds& feeds,
                                const std::vector<std::string>& fetches,
                                const CompareOptions& options);

}  // namespace weir
