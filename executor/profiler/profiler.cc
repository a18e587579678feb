#include "executor/profiler/profiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace weir {
namespace {

double Milliseconds(int64_t ns, int64_t count = 1) {
  return static_cast<double>(ns) / 1e6 / static_cast<double>(count);
}

}  // namespace

void RunTimes::Start() {
  for (const int row : rows_in_order_) totals_[row] = {};
  rows_in_order_.clear();
  events_.clear();
  dropped_events_ = 0;
  counted_ns_ = 0;
  open_phases_.clear();
  phase_ns_ = {};
  phase_events_.clear();
  start_ns_ = NowNs();
}

void RunTimes::Mark(Marker marker, int64_t now_ns) {
  // A phase that is marked in a sub-block as well would be counted twice.
  End(marker.phase, now_ns);
  End(Phase::kOptimize, now_ns);
  if (marker.begins) {
    open_phases_.emplace_back(marker.phase, now_ns);
  } else if (marker.phase == Phase::kBackward && open_phases_.empty()) {
    open_phases_.emplace_back(Phase::kOptimize, now_ns);
  }
  phase_has_steps_ = false;
}

void RunTimes::End(Phase phase, int64_t now_ns) {
  const auto open = std::ranges::find(open_phases_, phase, &std::pair<Phase, int64_t>::first);
  if (open == open_phases_.end()) return;
  const int64_t start_ns = open->second;
  open_phases_.erase(open);
  if (phase == Phase::kOptimize && !phase_has_steps_) return;
  std::optional<int64_t>& total = phase_ns_[static_cast<size_t>(phase)];
  total = total.value_or(0) + now_ns - start_ns;
  if (phase_events_.size() < kMaxTraceEvents) {
    phase_events_.push_back(
        {.op = static_cast<int>(phase), .start_ns = start_ns, .duration_ns = now_ns - start_ns});
  }
}

void RunTimes::Add(int row, int64_t start_ns, int64_t end_ns, int64_t nested_ns) {
  if (row >= std::ssize(totals_)) totals_.resize(row + 1);
  Total& total = totals_[row];
  if (total.calls++ == 0) rows_in_order_.push_back(row);
  if (!open_phases_.empty()) total.phase = open_phases_.back().first;
  phase_has_steps_ = true;
  total.ns += end_ns - start_ns - nested_ns;
  counted_ns_ += end_ns - start_ns - nested_ns;
  if (events_.size() < kMaxTraceEvents) {
    events_.push_back({.op = row, .start_ns = start_ns, .duration_ns = end_ns - start_ns});
  } else {
    ++dropped_events_;
  }
}

int Profiler::RowOf(uint64_t group, const StepInfo& step) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] =
      row_by_step_.try_emplace({group, step.name, step.kernel}, static_cast<int>(rows_.size()));
  if (is_new) rows_.emplace_back();
  rows_[entry->second].step = step;
  return entry->second;
}

void Profiler::FinishRun(RunTimes& run) {
  const int64_t end_ns = NowNs();
  run.End(Phase::kOptimize, end_ns);
  const std::scoped_lock lock(mutex_);
  if (warmup_left_ > 0) {
    --warmup_left_;
    holds_warmup_ = true;
  } else if (holds_warmup_) {
    Clear();
  }
  ++runs_;
  run_ns_ += end_ns - run.start_ns_;
  for (const int index : run.rows_in_order_) {
    const auto [ns, calls, phase] = run.totals_[index];
    Row& row = rows_[index];
    if (row.calls == 0) rows_in_order_.push_back(index);
    row.min_ns = row.calls == 0 ? ns : std::min(row.min_ns, ns);
    row.max_ns = std::max(row.max_ns, ns);
    row.total_ns += ns;
    row.calls += calls;
    row.phase = phase;
  }
  for (size_t i = 0; i < phase_ns_.size(); ++i) {
    if (const std::optional<int64_t> ns = run.phase_ns_[i]) {
      phase_ns_[i] = phase_ns_[i].value_or(0) + *ns;
    }
  }
  AddEvents(run, end_ns);
}

void Profiler::AddEvents(const RunTimes& run, int64_t end_ns) {
  dropped_events_ += run.dropped_events_;
  if (events_.size() >= kMaxTraceEvents) {
    dropped_events_ += std::ssize(run.events_) + 1;
    return;
  }
  const int next_number = static_cast<int>(thread_numbers_.size());
  const int thread =
      thread_numbers_.try_emplace(std::this_thread::get_id(), next_number).first->second;
  events_.push_back({-1, thread, run.start_ns_, end_ns - run.start_ns_});
  for (TraceEvent event : run.events_) {
    event.thread = thread;
    events_.push_back(event);
  }
  for (TraceEvent event : run.phase_events_) {
    event.thread = thread;
    phase_events_.push_back(event);
  }
}

Profile Profiler::Snapshot() const {
  const std::scoped_lock lock(mutex_);
  if (runs_ == 0) return {};
  Profile profile{.runs = runs_,
                  .run_ms = Milliseconds(run_ns_, runs_),
                  .events = events_,
                  .dropped_events = dropped_events_};
  const size_t digits = std::max<size_t>(std::to_string(rows_in_order_.size()).size(), 3);
  std::vector<int> positions(rows_.size());
  for (const int index : rows_in_order_) {
    const Row& row = rows_[index];
    positions[index] = static_cast<int>(profile.ops.size());
    profile.ops.push_back(
        {.step = row.step,
         .label = fmt::format("op_name_{:0{}}_{}", positions[index], digits, row.step.name),
         .calls = row.calls,
         .avg_ms = Milliseconds(row.total_ns, runs_),
         .min_ms = Milliseconds(row.min_ns),
         .max_ms = Milliseconds(row.max_ns),
         .phase = std::string(row.phase ? NameOf(*row.phase) : "")});
  }
  const int64_t origin_ns = std::ranges::min(events_, {}, &TraceEvent::start_ns).start_ns;
  for (TraceEvent& event : profile.events) {
    if (event.op >= 0) event.op = positions[event.op];
    event.start_ns -= origin_ns;
  }
  AddPhases(profile, origin_ns);
  return profile;
}

void Profiler::AddPhases(Profile& profile, int64_t origin_ns) const {
  std::array<int, kPhaseNames.size()> positions{};
  for (size_t i = 0; i < phase_ns_.size(); ++i) {
    positions[i] = static_cast<int>(profile.phases.size());
    if (const std::optional<int64_t> ns = phase_ns_[i]) {
      profile.phases.push_back({std::string(kPhaseNames[i]), Milliseconds(*ns, runs_)});
    }
  }
  for (const TraceEvent& event : phase_events_) {
    profile.phase_events.push_back(
        {positions[event.op], event.thread, event.start_ns - origin_ns, event.duration_ns});
  }
}

void Profiler::Reset() {
  const std::scoped_lock lock(mutex_);
  // A caller who resets after some runs has done the warming up.
  if (runs_ > 0) warmup_left_ = 0;
  Clear();
}

void Profiler::Clear() {
  for (const int index : rows_in_order_) rows_[index] = {std::move(rows_[index].step)};
  rows_in_order_.clear();
  events_.clear();
  dropped_events_ = 0;
  phase_ns_ = {};
  phase_events_.clear();
  runs_ = 0;
  run_ns_ = 0;
  holds_warmup_ = false;
}

}  // namespace weir
