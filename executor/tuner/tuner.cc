#include "weir/tuner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "executor/profiler/profiler.h"
#include "executor/tuner/candidates.h"
#include "executor/tuner/search.h"
#include "executor/tuner/tuning_table.h"
#include "operators/builtins.h"
#include "platform/fail.h"
#include "platform/runtime/parallel.h"
#include "platform/strings.h"

namespace weir {
namespace {

// A step with fewer takes about as long as reading the clock.
constexpr int64_t kLeastFlops = 1 << 12;
constexpr size_t kLeastTurns = 9;
// The most of the automatic plan's time that a tuned one may take, and still be kept.
constexpr double kWorthKeeping = 0.99;

void RequireNoUpdates(const Program& program) {
  for (const Block& block : program.blocks()) {
    for (const Op& op : block.ops) {
      const OpDef* def = KnownOps().Find(op.type);
      if (def == nullptr || std::ranges::none_of(def->inputs, &InputDef::updated)) continue;
      Fail(
          "cannot tune a program whose op {} updates a persistable, since tuning runs it many "
          "times. Tune the program without its optimizer.",
          Quoted(op.name));
    }
  }
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

class Tuner {
 public:
  Tuner(const Program& program, const Scope& scope, const Feeds& feeds,
        const std::vector<std::string>& fetches, const ExecutorOptions& options,
        const TuneOptions& tune_options)
      : program_(program),
        scope_(scope),
        feeds_(feeds),
        fetches_(fetches),
        options_(options),
        tune_options_(tune_options),
        machine_(ThisMachine(options.threads)) {}

  TuneResult Tune() {
    Report("checking the candidates' results", 0);
    Survey();
    TimeCandidates();
    Report("choosing for the whole graph", 0.75);
    Choices choices =
        ChooseForGraph(times_, [&](const Choices& plan) { return TimeInReorders(plan); });
    Report("confirming end to end", 0.8);
    if (!Confirm(choices)) choices.clear();
    Record(choices);
    Report("done", 1);
    return std::move(result_);
  }

 private:
  void Report(const std::string& activity, double done) const {
    if (tune_options_.progress) tune_options_.progress(activity, done);
  }

  Executor ExecutorFor(const Choices& choices, bool profile = false, TuningTable table = {}) const {
    table.machine = machine_;
    for (const auto& [problem, candidate] : choices) table.entries[problem] = {candidate};
    ExecutorOptions options = options_;
    options.tuning = std::move(table).ToTuning();
    options.enable_profile = profile;
    options.profile_warmup = 1;
    return Executor(CPUPlace(), options);
  }

  std::vector<Tensor> Run(const Executor& executor) const {
    return executor.Run(program_, scope_, feeds_, fetches_);
  }

  double TimeRun(const Executor& executor) const {
    const int64_t start = NowNs();
    Run(executor);
    return static_cast<double>(NowNs() - start) / 1e6;
  }

  // Returns the median of the second's time over the first's. They take turns run by run, since
  // the machine's own speed changes by more than kernels differ.
  double Race(const Executor& first, const Executor& second, double seconds) const {
    Run(first);
    Run(second);
    std::vector<double> ratios;
    for (double spent_ms = 0; ratios.size() < kLeastTurns || spent_ms < 1e3 * seconds;) {
      const double first_ms = TimeRun(first);
      const double second_ms = TimeRun(second);
      ratios.push_back(second_ms / first_ms);
      spent_ms += first_ms + second_ms;
    }
    return Median(std::move(ratios));
  }

  void Survey() {
    const auto observe = [&](const std::string& key, const Problem& problem) {
      if (!problem.def().flops || problem.def().flops(problem) < kLeastFlops) return;
      if (problem.dtype() != DType::kF32) return;
      // A step whose shapes change within a run has no one time.
      const auto [step, is_new] = problem_of_step_.try_emplace(problem.op().name, key);
      if (step->second != key) step->second.clear();
      if (candidates_.contains(key)) return;
      const Candidates& found = candidates_[key] =
          VerifiedCandidates(problem, KnownOps(), KnownKernels());
      std::ranges::copy(found.rejected, std::back_inserter(result_.rejected));
    };
    Run(ExecutorFor({}, false, {.observer = observe}));
  }

  // Each candidate is timed inside whole runs, where the caches are as they will be.
  void TimeCandidates() {
    std::map<std::string, Choices> trials;
    for (const auto& [step, key] : problem_of_step_) {
      if (key.empty()) continue;
      for (const auto& [name, kernel] : candidates_.at(key).others) trials[name][key] = name;
    }
    const auto count = static_cast<double>(trials.size());
    const Executor automatic = ExecutorFor({}, true);
    double done = 0;
    for (const auto& [name, choices] : trials) {
      Report("timing " + name, 0.1 + 0.65 * done++ / count);
      const Executor trial = ExecutorFor(choices, true);
      automatic.ResetProfile();
      Race(automatic, trial, 0.75 * tune_options_.seconds / count);
      const std::map<std::string, double> trial_times = TimesByProblem(trial.profile());
      for (const auto& [key, ms] : TimesByProblem(automatic.profile())) {
        if (!choices.contains(key) || !trial_times.contains(key) || ms <= 0) continue;
        // In terms of the first race, so that the candidates can be compared with each other.
        std::map<std::string, double>& times = times_[key];
        times[name] = times.try_emplace("", ms).first->second * trial_times.at(key) / ms;
      }
    }
  }

  // Also notes how fast the reorders were.
  std::map<std::string, double> TimesByProblem(const Profile& profile) {
    std::map<std::string, double> totals;
    for (const OpTiming& row : profile.ops) {
      if (row.step.type == kReorderOp) {
        reorder_ms_ += row.p50_ms;
        reorder_bytes_ += row.step.bytes;
      }
      const auto step = problem_of_step_.find(row.step.name);
      if (step != problem_of_step_.end()) totals[step->second] += row.p50_ms;
    }
    return totals;
  }

  double TimeInReorders(const Choices& choices) const {
    if (reorder_bytes_ == 0) return 0;
    int64_t bytes = 0;
    for (const StepInfo& step : ExecutorFor(choices).Explain(program_, scope_, feeds_, fetches_)) {
      if (step.type == kReorderOp) bytes += step.bytes;
    }
    return reorder_ms_ * static_cast<double>(bytes) / static_cast<double>(reorder_bytes_);
  }

  bool Confirm(const Choices& choices) {
    const Executor automatic = ExecutorFor({});
    const std::vector<Tensor> expected = Run(automatic);
    std::vector<double> times(kLeastTurns);
    for (double& ms : times) ms = TimeRun(automatic);
    result_.tuned_ms = result_.automatic_ms = Median(std::move(times));
    if (choices.empty()) return true;

    const Executor tuned = ExecutorFor(choices);
    const bool draws_random_numbers = !Agree(Run(automatic), expected);
    if (!Agree(Run(tuned), expected) && !draws_random_numbers) {
      result_.rejected.emplace_back("the fastest plan's outputs differ from the automatic plan's");
      return false;
    }
    const double ratio = Race(automatic, tuned, 0.25 * tune_options_.seconds);
    if (ratio > kWorthKeeping) {
      result_.rejected.push_back(fmt::format(
          "the plan of the fastest steps took {:.3f} of the automatic plan's time", ratio));
      return false;
    }
    result_.tuned_ms *= ratio;
    return true;
  }

  bool IsRefuted(const std::string& key, const std::string& candidate) const {
    const auto met = candidates_.find(key);
    if (met == candidates_.end()) return false;
    if (!met->second.others.contains(candidate)) return true;
    const auto timed = times_.find(key);
    return timed != times_.end() && timed->second.contains(candidate) &&
           timed->second.at(candidate) >= timed->second.at("");
  }

  void Record(const Choices& choices) {
    TuningTable table{.machine = machine_};
    const TuningTable* earlier = TuningTable::Of(options_.tuning);
    if (earlier != nullptr && earlier->machine == machine_) table.entries = earlier->entries;
    // An earlier choice may matter to another model, even if it makes no difference to this one.
    std::erase_if(table.entries, [&](const auto& entry) {
      return IsRefuted(entry.first, entry.second.candidate);
    });
    result_.timed_problems = std::ssize(times_);
    for (const auto& [key, name] : choices) {
      const std::map<std::string, double>& times = times_.at(key);
      const Candidates& candidates = candidates_.at(key);
      table.entries[key] = {name, times.at(name), times.at("")};
      result_.changes.push_back(
          {key, candidates.automatic, candidates.others.at(name), times.at(""), times.at(name)});
    }
    std::ranges::sort(result_.changes, {},
                      [](const KernelChange& change) { return change.to_ms - change.from_ms; });
    result_.tuning = std::move(table).ToTuning();
  }

  const Program& program_;
  const Scope& scope_;
  const Feeds& feeds_;
  const std::vector<std::string>& fetches_;
  const ExecutorOptions& options_;
  const TuneOptions& tune_options_;
  MachineFacts machine_;

  // Empty for a step that met several.
  std::map<std::string, std::string> problem_of_step_;
  std::map<std::string, Candidates> candidates_;
  CandidateTimes times_;
  double reorder_ms_ = 0;
  int64_t reorder_bytes_ = 0;
  TuneResult result_;
};

}  // namespace

TuneResult Tune(const Program& program, const Scope& scope, const Feeds& feeds,
                const std::vector<std::string>& fetches, const ExecutorOptions& options,
                const TuneOptions& tune_options) {
  if (!std::isfinite(tune_options.seconds) || tune_options.seconds < 0) {
    Fail("seconds is {}. Give a time of 0 or more.", tune_options.seconds);
  }
  RequireNoUpdates(program);
  return Tuner(program, scope, feeds, fetches, options, tune_options).Tune();
}

}  // namespace weir
