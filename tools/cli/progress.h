#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/cli/timing.h"
#include "weir/trainer.h"

namespace weir::cli {

// Shows a training run: a line on standard output for each epoch, and on standard error a bar if
// that is a terminal, or else a plain line now and then.
class Progress {
 public:
  Progress(const Trainer& trainer, bool prints_epochs);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { EraseBar(); }

  void Show(const StepReport& report);

 private:
  std::string Status(const StepReport& report) const;
  void DrawBar(const StepReport& report);
  void EraseBar();

  int64_t first_step_;
  int64_t total_steps_;
  int64_t epochs_;
  bool prints_epochs_;
  bool is_terminal_;
  bool has_bar_ = false;
  Stopwatch since_start_;
  Stopwatch since_shown_;
  // Includes planning, so it says nothing about the time left.
  double first_step_ms_ = 0;
  double recent_loss_ = 0;
};

// A row for each parameter, and the numbers of trained and frozen values.
std::string ParameterTable(const std::vector<ParameterUse>& parameters);

}  // namespace weir::cli
