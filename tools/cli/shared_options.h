#pragma once

// The options that several commands take.

#include <limits>
#include <string>

#include "tools/cli/commands.h"

namespace weir::cli {

inline constexpr int kMostRuns = 10'000'000;
inline constexpr int kMostSteps = std::numeric_limits<int>::max();

void DeclareModel(Arguments& arguments, Options& options, const std::string& name = "MODEL");
void DeclareJson(Arguments& arguments, Options& options);
void DeclareThreads(Arguments& arguments, Options& options);
void DeclareTimeout(Arguments& arguments, Options& options, const std::string& help);
void DeclareSeed(Arguments& arguments, Options& options, const std::string& help);
// The place, the threads, what chooses kernels, and --json.
void DeclareExecutorOptions(Arguments& arguments, Options& options);
// All that a Job reads: the model, its inputs and fetches, and the executor's options.
void DeclareJobOptions(Arguments& arguments, Options& options);
void DeclareStepFile(Arguments& arguments, Options& options);
// How to present a profile.
void DeclareProfileReports(Arguments& arguments, Options& options);

// Reads the file that --tuning names, if any, and warns if it is stale.
void LoadTuning(Options& options);

}  // namespace weir::cli
