#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weir/executor.h"
#include "weir/tuning.h"

namespace weir {

struct TuneOptions {
  // About how long to spend on timed runs.
  double seconds = 10;
  // Is told what begins now, and the share of the work that is done.
  std::function<void(const std::string& activity, double done)> progress;
};

// A problem that another kernel now serves. Its times are of all its steps in a run.
struct KernelChange {
  std::string problem;
  std::string from;
  std::string to;
  double from_ms = 0;
  double to_ms = 0;
};

struct TuneResult {
  Tuning tuning;
  // The problems for which another kernel was timed, and those for which it was chosen.
  int64_t timed_problems = 0;
  std::vector<KernelChange> changes;
  // Of whole runs, taken in turns. They are equal if nothing changed.
  double automatic_ms = 0;
  double tuned_ms = 0;
  // The candidates and plans that were turned down, with the reasons.
  std::vector<std::string> rejected;
};

// Times the kernels that could serve each step that is left to the automatic rule, and chooses for
// the whole program. The result keeps what `options.tuning` holds, unless that is stale or is now
// found to be no better. Throws if the program updates its persistables.
TuneResult Tune(const Program& program, const Scope& scope, const Feeds& feeds,
                const std::vector<std::string>& fetches = {}, const ExecutorOptions& options = {},
                const TuneOptions& tune_options = {});

}  // namespace weir
