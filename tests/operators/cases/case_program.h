#pragma once

#include <string>
#include <vector>

#include "tests/operators/cases/notation.h"
#include "weir/executor.h"
#include "weir/model.h"

namespace weir::cases {

enum class Operands {
  // The first tensor is fed. The others are weights, which Weir may fold and pack.
  kWeights,
  // All are fed, and their sizes are declared as names.
  kFeeds,
  // Floats are fed, with fixed sizes. The others are `constant` ops, so the program is all there
  // is.
  kConstants,
};

// A case as a model, with the feeds that it runs on.
struct CaseProgram {
  Model model;
  std::vector<std::string> feed_names;
  std::vector<Tensor> feeds;

  PreparedProgram Prepare(const Executor& executor) const {
    return executor.Prepare(model.program, model.scope, feed_names);
  }
};

CaseProgram BuildProgram(const Expression& call, size_t outputs, Operands operands);

}  // namespace weir::cases
