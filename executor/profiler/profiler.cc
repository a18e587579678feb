#include "executor/profiler/profiler.h"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

// Names that hold a counter must not make a long-lived profile grow for ever.
constexpr size_t kMaxUserNames = 1000;

}  // namespace

ProfiledStep Profiler::RowOf(uint64_t group, const StepInfo& step) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] =
      row_by_step_.try_emplace({group, step.name, step.kernel}, static_cast<int>(steps_.size()));
  if (is_new) steps_.emplace_back();
  steps_[entry->second] = step;
  return {entry->second, static_cast<double>(step.flops), static_cast<double>(step.bytes)};
}

void Profiler::AddPlan(int64_t ns) {
  const std::scoped_lock lock(mutex_);
  ++preparation_.plans;
  preparation_.plan_ms += static_cast<double>(ns) / 1e6;
}

void Profiler::AddBind(int64_t ns, bool is_rebind) {
  const std::scoped_lock lock(mutex_);
  ++preparation_.binds;
  if (is_rebind) ++preparation_.rebinds;
  preparation_.bind_ms += static_cast<double>(ns) / 1e6;
}

void Profiler::AddUserEvent(const std::string& name, int64_t start_ns, int64_t end_ns) {
  const std::scoped_lock lock(mutex_);
  auto entry = user_.index_by_name.find(name);
  if (entry == user_.index_by_name.end()) {
    if (user_.timings.size() == kMaxUserNames) {
      ++user_.dropped;
      return;
    }
    entry = user_.index_by_name.emplace(name, static_cast<int>(user_.timings.size())).first;
    user_.timings.push_back({name});
  }
  UserTiming& timing = user_.timings[entry->second];
  ++timing.calls;
  timing.total_ms += static_cast<double>(end_ns - start_ns) / 1e6;
  if (user_.events.size() < kMaxTraceEvents) {
    user_.events.push_back({entry->second, ThreadNumber(), start_ns, end_ns - start_ns});
  } else {
    ++user_.dropped;
  }
}

bool Profiler::KnowsMemoryOf(const std::shared_ptr<const Binding>& binding) const {
  const std::scoped_lock lock(mutex_);
  if (runs_.is_warmup || !runs_.memory || !runs_.memory_run_was_prepared) return false;
  // Locking the pointer could keep an evicted binding alive.
  const std::weak_ptr<const Binding>& known = runs_.memory->sole_binding;
  return !known.owner_before(binding) && !binding.owner_before(known);
}

void Profiler::FinishRun(RunTimes& run, RunMemory* memory) {
  const int64_t end_ns = NowNs();
  run.End(Phase::kOptimize, end_ns);
  const std::scoped_lock lock(mutex_);
  if (warmup_left_ > 0) {
    --warmup_left_;
    runs_.is_warmup = true;
  } else if (runs_.is_warmup) {
    runs_ = {};
  }
  runs_.wall_times.Add(0, end_ns - run.start_ns_);
  const bool was_prepared = run.overheads_.binding_ns == 0;
  if (!was_prepared) ++runs_.unprepared;
  MergeTimes(run);
  MergeEvents(run, end_ns);
  if (memory != nullptr) KeepIfGreatest(*memory, was_prepared);
  runs_.merging_ns += NowNs() - end_ns;
}

int Profiler::ThreadNumber() {
  const int next_number = static_cast<int>(thread_numbers_.size());
  return thread_numbers_.try_emplace(std::this_thread::get_id(), next_number).first->second;
}

void Profiler::MergeTimes(const RunTimes& run) {
  runs_.rows.resize(steps_.size());
  for (const int index : run.rows_in_order_) {
    const RunTimes::Total& total = run.totals_[index];
    Row& row = runs_.rows[index];
    if (row.calls == 0) runs_.rows_in_order.push_back(index);
    runs_.row_times.Add(index, total.ns);
    row.calls += total.calls;
    row.flops += total.flops;
    row.bytes += total.bytes;
    row.phase = total.phase;
  }
  for (size_t i = 0; i < runs_.phase_ns.size(); ++i) {
    if (const std::optional<int64_t> ns = run.phase_ns_[i]) {
      runs_.phase_ns[i] = runs_.phase_ns[i].value_or(0) + *ns;
    }
  }
  runs_.overheads.copying_ns += run.overheads_.copying_ns;
  runs_.overheads.binding_ns += run.overheads_.binding_ns;
  runs_.overheads.recording_ns += run.overheads_.recording_ns;
}

void Profiler::MergeEvents(const RunTimes& run, int64_t end_ns) {
  runs_.dropped_events += run.dropped_events_;
  if (runs_.events.size() >= kMaxTraceEvents) {
    runs_.dropped_events += std::ssize(run.events_) + 1;
    return;
  }
  // Growing would copy the events again and again. Pages that are never touched cost nothing.
  runs_.events.reserve(kMaxTraceEvents);
  const int thread = ThreadNumber();
  runs_.events.push_back({-1, thread, run.start_ns_, end_ns - run.start_ns_});
  for (TraceEvent event : run.events_) {
    event.thread = thread;
    runs_.events.push_back(event);
  }
  for (TraceEvent event : run.phase_events_) {
    event.thread = thread;
    runs_.phase_events.push_back(event);
  }
}

// Of runs that hold as much, the first that did not have to bind is the most telling.
void Profiler::KeepIfGreatest(RunMemory& memory, bool was_prepared) {
  if (!runs_.memory) {
    runs_.memory.emplace();
  } else if (std::pair(memory.flow.peak_bytes(), was_prepared) <=
             std::pair(runs_.memory->flow.peak_bytes(), runs_.memory_run_was_prepared)) {
    return;
  }
  std::swap(*runs_.memory, memory);
  runs_.memory_thread = ThreadNumber();
  runs_.memory_run_was_prepared = was_prepared;
}

void Profiler::Reset() {
  const std::scoped_lock lock(mutex_);
  // A caller who resets after some runs has done the warming up.
  if (runs_.wall_times.SumsOf(0).count > 0) warmup_left_ = 0;
  runs_ = {};
  preparation_ = {};
  user_ = {};
}

ScopedEvent::ScopedEvent(std::shared_ptr<Profiler> profiler, std::string_view name)
    : profiler_(std::move(profiler)) {
  if (!profiler_) return;
  name_ = name;
  start_ns_ = NowNs();
}

ScopedEvent::~ScopedEvent() {
  if (profiler_) profiler_->AddUserEvent(name_, start_ns_, NowNs());
}

}  // namespace weir
