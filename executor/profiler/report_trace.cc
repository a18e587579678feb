// A profile in the Trace Event Format. A trace has too many events to build a JSON tree of, so what
// each step's events share is encoded once.

#include <fmt/format.h>

#include <iterator>
#include <set>

#include "executor/profiler/report_json.h"
#include "weir/profile.h"

namespace weir {
namespace {

// The members of a step's event that are the same in every call.
std::string SharedMembers(const OpTiming& op) {
  const std::string names = JsonObject().Set("name", op.label).Set("cat", op.step.type).Line();
  JsonObject args = JsonObject()
                        .Set("name", op.step.name)
                        .Set("type", op.step.type)
                        .Set("library", op.step.library)
                        .Set("kernel", op.step.kernel)
                        .Set("output_types", op.step.output_types)
                        .Set("sources", op.step.sources)
                        .Set("flops", op.step.flops);
  if (!op.phase.empty()) args.Set("phase", op.phase);
  if (!op.step.forward_op.empty()) args.Set("forward_op", op.step.forward_op);
  return fmt::format(R"({},"args":{})", names.substr(1, names.size() - 2), args.Line());
}

double Microseconds(int64_t ns) { return static_cast<double>(ns) / 1e3; }

}  // namespace

std::string Profile::ChromeTrace() const {
  std::string text =
      fmt::format(R"({{"displayTimeUnit":"ms","otherData":{{"dropped_events":{}}},"traceEvents":[)"
                  "\n"
                  R"({{"name":"process_name","ph":"M","pid":1,"tid":1,"args":{{"name":"weir"}}}})",
                  dropped_events);
  const auto out = std::back_inserter(text);

  std::set<int> threads;
  for (const TraceEvent& event : events) threads.insert(event.thread);
  // Viewers take thread 0 for the system's idle task, so the ids start at 1.
  for (const int thread : threads) {
    text += ",\n";
    fmt::format_to(
        out, R"({{"name":"thread_name","ph":"M","pid":1,"tid":{},"args":{{"name":"caller {}"}}}})",
        thread + 1, thread);
  }

  std::vector<std::string> shared_members;
  for (const OpTiming& op : ops) shared_members.push_back(SharedMembers(op));
  const auto end_event = [&](const TraceEvent& event) {
    fmt::format_to(out, R"(,"ph":"X","pid":1,"tid":{},"ts":{:.3f},"dur":{:.3f}}})",
                   event.thread + 1, Microseconds(event.start_ns), Microseconds(event.duration_ns));
  };
  // Of two spans that start together, viewers take the one that is listed first as the outer one.
  for (const TraceEvent& event : phase_events) {
    const std::string names =
        JsonObject().Set("name", phases.at(event.op).name).Set("cat", std::string("phase")).Line();
    text += ",\n" + names.substr(0, names.size() - 1);
    end_event(event);
  }
  int64_t run = 0;
  for (const TraceEvent& event : events) {
    text += ",\n{";
    if (event.op < 0) {
      fmt::format_to(out, R"("name":"run","cat":"run","args":{{"run":{}}})", run++);
    } else {
      text += shared_members.at(event.op);
    }
    end_event(event);
  }
  return text + "\n]}\n";
}

}  // namespace weir
