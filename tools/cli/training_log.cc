#include "tools/cli/training_log.h"

#include <utility>

#include "platform/fail.h"
#include "platform/input_file.h"
#include "platform/strings.h"
#include "platform/system.h"

namespace weir::cli {

TrainingLog::TrainingLog(std::string path, bool append) : path_(std::move(path)) {
  if (path_.empty()) return;
  file_.open(path_, append ? std::ios::app : std::ios::trunc);
  RequireGood();
}

void TrainingLog::Add(const StepReport& report) {
  JsonObject line;
  line.Set("step", report.step).Set("epoch", report.epoch);
  line.Set("loss", report.loss).Set("ms", report.ms);
  if (report.epoch_loss) line.Set("epoch_loss", *report.epoch_loss);
  if (const std::optional<Validation>& validation = report.validation) {
    line.Set("validation_loss", validation->loss);
    if (validation->accuracy) line.Set("validation_accuracy", *validation->accuracy);
  }
  Write(line);
}

void TrainingLog::AddPeakMemory() {
  if (const auto bytes = PeakMemoryBytes()) Write(JsonObject().Set("peak_memory_bytes", *bytes));
}

void TrainingLog::Write(const JsonObject& line) {
  if (path_.empty()) return;
  file_ << line.Line() + '\n' << std::flush;
  RequireGood();
}

void TrainingLog::RequireGood() const {
  if (file_) return;
  const std::string cause = LastSystemError();
  Fail("cannot write {}: {}. Check the path, its permissions and the free space.", Quoted(path_),
       cause);
}

}  // namespace weir::cli
