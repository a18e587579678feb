// A profile in the Trace Event Format. A trace has too many events to build a JSON tree of, so what
// each step's events share is encoded once.

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "executor/profiler/report_json.h"
#include "weir/profile.h"

namespace weir {
namespace {

// The members of an event's object, without the braces.
std::string NameAndCategory(const std::string& name, const std::string& category) {
  const std::string object = JsonObject().Set("name", name).Set("cat", category).Line();
  return object.substr(1, object.size() - 2);
}

// The members of a step's event that are the same in every call.
std::string SharedMembers(const OpTiming& op) {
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
  return fmt::format(R"({},"args":{})", NameAndCategory(op.label, op.step.type), args.Line());
}

double Microseconds(int64_t ns) { return static_cast<double>(ns) / 1e3; }

void AppendCounters(const MemoryProfile& memory, std::string& text) {
  const auto out = std::back_inserter(text);
  for (const MemoryMoment& moment : memory.timeline) {
    text += ",\n";
    fmt::format_to(out, R"({{"name":"memory","ph":"C","pid":1,"tid":{},"ts":{:.3f},"args":{{)",
                   memory.thread + 1, Microseconds(moment.start_ns));
    for (size_t i = 0; i < moment.bytes.size(); ++i) {
      fmt::format_to(out, R"({}"{}":{})", i == 0 ? "" : ",", kMemoryCategoryNames[i],
                     moment.bytes[i]);
    }
    text += "}}";
  }
}

// Arrows need the events of their steps, which the trace may have had no room for.
bool HasEventsOf(const Profile& profile, const MemoryProfile& memory) {
  if (memory.timeline.empty()) return false;
  const int64_t start_ns = memory.timeline.front().start_ns;
  return std::ranges::any_of(profile.events, [&](const TraceEvent& event) {
    return event.op < 0 && event.thread == memory.thread && event.start_ns <= start_ns &&
           start_ns <= event.start_ns + event.duration_ns;
  });
}

void AppendArrows(const MemoryProfile& memory, std::string& text) {
  int64_t id = 0;
  for (const TensorVersion& tensor : memory.tensors) {
    if (tensor.producer < 0 || tensor.readers.empty()) continue;
    const MemoryMoment& producer = memory.timeline.at(tensor.producer);
    const std::string names = NameAndCategory(tensor.name, "tensor");
    // An end belongs to the event around it. Steps touch, so only their middles are unambiguous.
    const auto append_end = [&](std::string_view kind, const MemoryMoment& moment) {
      text += ",\n";
      fmt::format_to(std::back_inserter(text), R"({{{},{},"id":{},"pid":1,"tid":{},"ts":{:.3f}}})",
                     names, kind, id, memory.thread + 1,
                     Microseconds(moment.start_ns + moment.duration_ns / 2));
    };
    for (const int64_t moment : tensor.readers) {
      const MemoryMoment& reader = memory.timeline.at(moment);
      if (producer.op < 0 || reader.op < 0) continue;
      ++id;
      append_end(R"("ph":"s")", producer);
      append_end(R"("ph":"f","bp":"e")", reader);
    }
  }
}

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
  for (const TraceEvent& event : user_events) threads.insert(event.thread);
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
  // Of the caller's own, the outer one ended last.
  for (auto event = user_events.rbegin(); event != user_events.rend(); ++event) {
    text += ",\n{" + NameAndCategory(user_timings.at(event->op).name, "user");
    end_event(*event);
  }
  for (const TraceEvent& event : phase_events) {
    text += ",\n{" + NameAndCategory(phases.at(event.op).name, "phase");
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
  if (memory) {
    AppendCounters(*memory, text);
    if (HasEventsOf(*this, *memory)) AppendArrows(*memory, text);
  }
  return text + "\n]}\n";
}

}  // namespace weir
