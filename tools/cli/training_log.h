#pragma once

#include <fstream>
#include <string>

#include "executor/profiler/report_json.h"
#include "weir/trainer.h"

namespace weir::cli {

// The file of --log: a line of JSON for each step, written at once, so that it can be followed.
class TrainingLog {
 public:
  // With an empty path nothing is written.
  TrainingLog(std::string path, bool append);

  void Add(const StepReport& report);
  void AddPeakMemory();

 private:
  void Write(const JsonObject& line);
  void RequireGood() const;

  std::string path_;
  std::ofstream file_;
};

}  // namespace weir::cli
