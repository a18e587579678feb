#include "executor/profiler/html.h"

#include <algorithm>
#include <span>

#include "executor/profiler/html_parts.h"
#include "executor/profiler/report.h"

namespace weir {
namespace {

// About 4 MB of the page.
constexpr size_t kMostEvents = 200'000;

// Four numbers for each event that starts before `end_ns`: op, thread, start and duration.
std::vector<int64_t> Flattened(std::span<const TraceEvent> events, int64_t end_ns) {
  std::vector<int64_t> numbers;
  for (const TraceEvent& event : events) {
    if (event.start_ns >= end_ns) continue;
    numbers.insert(numbers.end(), {event.op, event.thread, event.start_ns, event.duration_ns});
  }
  return numbers;
}

// The time from which events are left out.
int64_t EndOfTimeline(const Profile& profile) {
  std::vector<int64_t> starts;
  for (const auto* events : {&profile.events, &profile.phase_events, &profile.user_events}) {
    for (const TraceEvent& event : *events) starts.push_back(event.start_ns);
  }
  if (starts.size() <= kMostEvents) return INT64_MAX;
  std::ranges::nth_element(starts, starts.begin() + kMostEvents);
  return starts[kMostEvents];
}

JsonObject DataOf(Profile profile, const JsonObject& about) {
  // The data-flow graph is large, and the page does not draw it.
  if (profile.memory) profile.memory->tensors.clear();
  if (profile.findings.empty()) profile.Diagnose();
  // The JSON has names here, which two programs of one executor may share.
  std::vector<JsonObject> finding_rows;
  for (const Finding& finding : profile.findings) {
    finding_rows.push_back(
        JsonObject().Set("ops", std::vector<int64_t>(finding.ops.begin(), finding.ops.end())));
  }
  const int64_t end_ns = EndOfTimeline(profile);
  return ProfileJson(profile)
      .SetObject("about", about)
      .Set("finding_rows", std::move(finding_rows))
      .Set("events", Flattened(profile.events, end_ns))
      .Set("phase_events", Flattened(profile.phase_events, end_ns))
      .Set("user_events", Flattened(profile.user_events, end_ns))
      .Set("timeline_is_cut", end_ns != INT64_MAX || profile.dropped_events > 0);
}

// In JSON, `<` occurs only in strings. Escaped, it can neither end the script nor open a comment.
std::string ForScript(std::string_view json) {
  std::string text;
  for (const char c : json) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

void Replace(std::string& page, std::string_view placeholder, std::string_view text) {
  page.replace(page.find(placeholder), placeholder.size(), text);
}

}  // namespace

std::string HtmlPage(const Profile& profile, const JsonObject& about) {
  std::string page = kPageHtml;
  Replace(page, "/* page.css */", kPageStyle);
  Replace(page, "/* scripts */", kPageScripts);
  // Last, since names may look like placeholders.
  Replace(page, "/* profile */", ForScript(DataOf(profile, about).Line()));
  return page;
}

std::string Profile::Html() const { return HtmlPage(*this, {}); }

}  // namespace weir
