#include "tools/cli/output.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <map>
#include <system_error>

#include "platform/atomic_file.h"
#include "platform/fail.h"
#include "platform/input_file.h"
#include "platform/strings.h"

namespace weir::cli {
namespace {

namespace fs = std::filesystem;

// Whether writing to one path would replace what the other holds, now or later.
bool IsSameFile(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::exists(a, error)) return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
  const fs::path first = fs::weakly_canonical(fs::absolute(a, error), error);
  return !error && first == fs::weakly_canonical(fs::absolute(b, error), error);
}

std::vector<std::string> ReportPaths(const Options& options) {
  std::vector<std::string> paths = {options.trace, options.dot,  options.output,
                                    options.log,   options.html, options.step_file};
  if (options.json != kStandardOutput) paths.push_back(options.json);
  std::erase(paths, "");
  return paths;
}

}  // namespace

void Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    const std::string cause = LastSystemError();
    Fail("cannot write to standard output: {}. Send it to a reader or a disk that takes it all.",
         cause);
  }
}

void Tell(std::string_view kind, std::string_view message) {
  std::string text = fmt::format("weir: {}: ", kind);
  while (!message.empty()) {
    const std::string_view line = message.substr(0, message.find('\n'));
    text += Printable(line) + '\n';
    message.remove_prefix(std::min(line.size() + 1, message.size()));
  }
  // There is nowhere to report a failure of this.
  std::fputs(text.c_str(), stderr);
}

void MakeFolder(const std::string& path, std::string_view option) {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error) return;
  Fail("cannot make the folder {}: {}. Give {} a path where a folder can be.", Quoted(path),
       ToLower(error.message()), option);
}

void CheckWritable(const std::string& path) {
  std::error_code ignored;
  // The reader of a named pipe would take the trial's end for the end of the report.
  if (fs::is_fifo(path, ignored)) return;
  const AtomicFile trial(path);
}

void CheckReportPaths(const Options& options) {
  if (!options.model.empty()) ProtectFromReports(options, options.model, "the model");
  const std::vector<std::string> paths = ReportPaths(options);
  for (auto path = paths.begin(); path != paths.end(); ++path) {
    const auto is_same = [&](const std::string& other) { return IsSameFile(*path, other); };
    if (std::any_of(paths.begin(), path, is_same)) {
      Fail("two reports would be written to {}. Give each its own path.", Quoted(*path));
    }
    CheckWritable(*path);
  }
}

void ProtectFromReports(const Options& options, const std::string& file, std::string_view role) {
  for (const std::string& path : ReportPaths(options)) {
    if (!IsSameFile(path, file)) continue;
    Fail("{} is {}, which the {} would replace. Give another path.", Quoted(path), role,
         path == options.output ? "output" : "report");
  }
}

void Publish(const Options& options, std::string_view text, const JsonObject& json) {
  if (options.json == kStandardOutput) return Print(json.Text());
  if (!options.json.empty()) WriteFileAtomically(options.json, json.Text());
  Print(text);
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double size = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KiB", "MiB"}) {
    if (size < 1024) return fmt::format("{:.1f} {}", size, unit);
    size /= 1024;
  }
  return fmt::format("{:.1f} GiB", size);
}

std::string FormatMilliseconds(double ms) {
  const int magnitude = ms > 0 ? static_cast<int>(std::floor(std::log10(ms))) : 0;
  return fmt::format("{:.{}f}", ms, std::clamp(2 - magnitude, 3, 6));
}

std::string CountByLibrary(const std::vector<StepInfo>& steps) {
  std::map<std::string, int> counts;
  for (const StepInfo& step : steps) ++counts[step.library];
  std::string text;
  for (const auto& [library, count] : counts) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, library);
  }
  return text.empty() ? "none" : text;
}

}  // namespace weir::cli
