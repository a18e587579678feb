#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "executor/profiler/report_json.h"
#include "platform/counted.h"
#include "tools/cli/commands.h"

namespace weir::cli {

// In place of a path, for --json.
inline constexpr std::string_view kStandardOutput = "-";

// Writes to standard output, and throws if that fails.
void Print(std::string_view text);
// Writes "weir: KIND: MESSAGE" to standard error, keeping only the message's line breaks raw.
void Tell(std::string_view kind, std::string_view message);
inline void Note(std::string_view message) { Tell("note", message); }
inline void Warn(std::string_view message) { Tell("warning", message); }

// With its parents. An error names the option that gave the path.
void MakeFolder(const std::string& path, std::string_view option);
// Throws unless the file could be written now. It leaves nothing behind.
void CheckWritable(const std::string& path);
// Throws if a report could not be written, or would replace the model or another report.
void CheckReportPaths(const Options& options);
// Throws if a report would replace this file, which the message calls `role`.
void ProtectFromReports(const Options& options, const std::string& file, std::string_view role);

// Writes the JSON if it was asked for, then prints the text. `--json -` prints the JSON instead.
void Publish(const Options& options, std::string_view text, const JsonObject& json);

// "512 B", "97.5 MiB".
std::string FormatBytes(int64_t bytes);
// Three decimals, or as many as show three digits.
std::string FormatMilliseconds(double ms);
// The steps of each library: "3 cpu, 54 onednn".
std::string CountByLibrary(const std::vector<StepInfo>& steps);

}  // namespace weir::cli
