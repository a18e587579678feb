#include "tools/cli/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "platform/text_table.h"
#include "tools/cli/output.h"

namespace weir::cli {
namespace {

constexpr double kBarIntervalMs = 100;
constexpr double kLineIntervalMs = 10'000;
constexpr char kEraseLine[] = "\r\033[K";

bool ShowsBars() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

int64_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// "0:07", "12:30", "1:02:03".
std::string FormatDuration(double ms) {
  const int64_t seconds = std::llround(ms / 1000);
  if (seconds < 3600) return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

Progress::Progress(const Trainer& trainer, bool prints_epochs)
    : first_step_(trainer.steps_taken() + 1),
      total_steps_(trainer.total_steps()),
      epochs_((total_steps_ - 1) / trainer.steps_per_epoch() + 1),
      prints_epochs_(prints_epochs),
      is_terminal_(ShowsBars()) {}

void Progress::Show(const StepReport& report) {
  if (report.step == first_step_) first_step_ms_ = since_start_.ms();
  // One batch's loss jumps about too much to be read.
  const auto smoothed_steps = static_cast<double>(std::min<int64_t>(report.step - first_step_, 19));
  recent_loss_ += (report.loss - recent_loss_) / (smoothed_steps + 1);

  if (report.epoch_loss && prints_epochs_) {
    std::string line = fmt::format("epoch {}/{}  step {}/{}  loss {:#.4g}", report.epoch, epochs_,
                                   report.step, total_steps_, *report.epoch_loss);
    if (const std::optional<Validation>& validation = report.validation) {
      line += fmt::format("  validation loss {:#.4g}", validation->loss);
      if (validation->accuracy)
        line += fmt::format("  accuracy {:.2f}%", 100 * *validation->accuracy);
    }
    EraseBar();
    Print(fmt::format("{}  {}\n", line, FormatDuration(since_start_.ms())));
    since_shown_ = {};
  }
  if (is_terminal_) {
    if (!has_bar_ || since_shown_.ms() >= kBarIntervalMs) DrawBar(report);
  } else if (since_shown_.ms() >= kLineIntervalMs) {
    std::fputs((Status(report) + '\n').c_str(), stderr);
    since_shown_ = {};
  }
}

std::string Progress::Status(const StepReport& report) const {
  std::string status = fmt::format("epoch {}/{}  step {}/{}  loss {:#.4g}", report.epoch, epochs_,
                                   report.step, total_steps_, recent_loss_);
  if (report.step == first_step_) return status;
  const double step_ms = (since_start_.ms() - first_step_ms_) / (report.step - first_step_);
  return fmt::format("{}  {} left", status, FormatDuration(step_ms * (total_steps_ - report.step)));
}

void Progress::DrawBar(const StepReport& report) {
  std::string line = Status(report);
  // A line that wraps could not be erased.
  const int64_t room = TerminalWidth() - 1;
  if (const int64_t width = std::min<int64_t>(room - std::ssize(line) - 3, 20); width >= 5) {
    line = fmt::format("[{:<{}}] {}", std::string(width * report.step / total_steps_, '#'), width,
                       line);
  }
  std::fputs((kEraseLine + line.substr(0, room)).c_str(), stderr);
  has_bar_ = true;
  since_shown_ = {};
}

void Progress::EraseBar() {
  if (has_bar_) std::fputs(kEraseLine, stderr);
  has_bar_ = false;
}

std::string ParameterTable(const std::vector<ParameterUse>& parameters) {
  TextTable table({{"State"}, {"Parameter"}, {"Type"}, {"Read by"}, {""}});
  // Frozen, then trained.
  std::array<int64_t, 2> tensors{};
  std::array<int64_t, 2> values{};
  for (const auto& [name, type, reader, trained, why_frozen] : parameters) {
    table.AddRow({trained ? "trained" : "frozen", name, ToString(type), reader, why_frozen});
    ++tensors[trained ? 1 : 0];
    values[trained ? 1 : 0] += type.shape().value_or(Shape{0}).element_count();
  }
  return fmt::format("{}Training {} with {}; {} with {} frozen.\n", table.Text(),
                     Counted(tensors[1], "parameter"), Counted(values[1], "value"), tensors[0],
                     values[0]);
}

}  // namespace weir::cli
