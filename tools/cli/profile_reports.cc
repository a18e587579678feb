#include "tools/cli/profile_reports.h"

#include <fmt/format.h>

#include "executor/profiler/html.h"
#include "executor/profiler/report.h"
#include "platform/atomic_file.h"
#include "platform/fail.h"
#include "tools/cli/output.h"

namespace weir::cli {

void PublishProfile(const Options& options, Profile profile, const JsonObject& about,
                    std::string_view count_option, const std::string& preface) {
  profile.Diagnose();
  if (!options.trace.empty()) {
    WriteFileAtomically(options.trace, profile.ChromeTrace());
    if (profile.dropped_events > 0) {
      Note(fmt::format("the trace leaves out the last {}. Lower {} to keep them all.",
                       Counted(profile.dropped_events, "event"), count_option));
    }
  }
  if (options.html == kStandardOutput) {
    Fail("--html cannot print the page. Give it a file, or ./- for one of that name.");
  }
  if (!options.html.empty()) WriteFileAtomically(options.html, HtmlPage(profile, about));
  JsonObject report = ProfileJson(profile);
  for (const auto& [key, value] : about.members()) report.Set(key, value);
  Publish(options, preface + profile.Table(options.order), report);
}

}  // namespace weir::cli
