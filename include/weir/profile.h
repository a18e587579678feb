#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/op.h"

namespace weir {

// One step of a plan: a kernel call that does the work of one or more source ops.
struct StepInfo {
  std::string name;
  std::string type;
  // "cpu" or "onednn". A step that has no kernel for these feeds has "none".
  std::string library;
  std::string kernel;
  // The names of the source nodes.
  std::vector<std::string> sources;
  // The rule that chose the library.
  std::string reason;
  // Why each kernel that was tried first turned the step down.
  std::vector<std::string> declined;
  // Set if the step's override or attribute asked for a library that could not serve it.
  bool override_unmet = false;
  int block = 0;
  // Variable names, and the outputs' types with any layout other than row-major.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> output_types;
  int64_t flops = 0;
  int64_t bytes = 0;
  OpRole role = OpRole::kForward;
  // For a step of the backward pass, the op whose gradient it computes.
  std::string forward_op;
};

// The time that one step took in a run, over the runs in which it ran. A step in a loop counts all
// its calls, and `if` and `while` count only what their sub-blocks' steps do not.
struct OpTiming {
  StepInfo step;
  // "op_name_021_mm": the position in the report's natural order, then the step's name.
  std::string label;
  int64_t calls = 0;
  // The total over all profiled runs, divided by their number, so that rows add up to a run.
  double avg_ms = 0;
  double min_ms = 0;
  double max_ms = 0;
  // The name of its phase; empty if it lies in none.
  std::string phase;
};

// The time between two markers, or from the end of the backward pass to the end of the run.
struct PhaseTiming {
  // "forward", "backward" or "optimize".
  std::string name;
  double avg_ms = 0;
};

// One call of one step.
struct TraceEvent {
  // An index into Profile::ops, or -1 for a whole run.
  int op = -1;
  // Numbers the calling threads from 0.
  int thread = 0;
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
};

enum class ProfileOrder { kExecution, kAvg, kMin, kMax, kName };

struct Profile {
  int64_t runs = 0;
  // The mean wall time of a run.
  double run_ms = 0;
  // In order of first execution.
  std::vector<OpTiming> ops;
  // The earliest events, up to a fixed number; the rest are counted.
  std::vector<TraceEvent> events;
  int64_t dropped_events = 0;
  // Empty unless the program has markers, as a profiled training program always does.
  std::vector<PhaseTiming> phases;
  // Here, TraceEvent::op is an index into `phases`.
  std::vector<TraceEvent> phase_events;

  // The Operator Timing Report: a row for each step, a TOTAL row, then the same by op type.
  std::string Table(ProfileOrder order = ProfileOrder::kExecution) const;
  std::string Json() const;
  // Trace Event Format, which Perfetto and chrome://tracing open.
  std::string ChromeTrace() const;
};

}  // namespace weir
