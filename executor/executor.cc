#include "weir/executor.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <ranges>
#include <utility>

#include "executor/checks/step_watcher.h"
#include "executor/prepared_program.h"
#include "framework/ir/marker.h"
#include "operators/builtins.h"
#include "platform/cpu_quota.h"
#include "platform/runtime/parallel.h"
#include "weir/flags.h"
#include "weir/training.h"

namespace weir {
namespace {

constexpr int kMaxThreads = 1024;
constexpr size_t kMaxPreparations = 8;

PlanOptions PlanOptionsFor(Place place, const ExecutorOptions& options) {
  if (place.kind != Place::Kind::kCpu) {
    Fail("cannot run on {}: this build has no CUDA backend. Use the place cpu.", ToString(place));
  }
  if (options.threads < 0 || options.threads > kMaxThreads) {
    Fail("threads is {}. Use 1 to {}, or 0 for the default.", options.threads, kMaxThreads);
  }
  if (options.opt_level != 0 && options.opt_level != 1) {
    Fail("opt_level is {}. Use 0 or 1.", options.opt_level);
  }
  const bool profile =
      GetFlag("FLAGS_enable_profile") == "true" || options.enable_profile || options.profile_memory;
  const int threads = options.threads > 0 ? options.threads : WithinCpuQuota(MaxThreads());
  const size_t budget = options.memory_budget_bytes;
  return {.threads = threads,
          .optimize = options.opt_level > 0,
          // What is kept for other shapes must not crowd out the run at hand.
          .cache_bytes = std::min(options.shape_cache_bytes, budget == 0 ? SIZE_MAX : budget / 4),
          .profiler = profile ? std::make_shared<Profiler>(options.profile_warmup, threads,
                                                           options.profile_memory)
                              : nullptr,
          .budget = MemoryBudget::Of(budget),
          .should_cancel = options.should_cancel ? std::make_shared<const std::function<bool()>>(
                                                       options.should_cancel)
                                                 : nullptr,
          .watcher = WatcherOfNewExecutor()};
}

bool HasEffects(const Program& program) {
  const auto has_effects = [](const Op& op) {
    // The verifier does not enter a block that no op owns.
    const OpDef* def = BuiltinOps().Find(op.type);
    return def != nullptr && def->has_effects();
  };
  return std::ranges::any_of(program.blocks(), [&](const Block& block) {
    return std::ranges::any_of(block.ops, has_effects);
  });
}

}  // namespace

class Executor::Impl {
 public:
  Impl(Place place, const ExecutorOptions& options)
      : rules_(options), options_(PlanOptionsFor(place, options)) {}

  const PlanOptions& options() const { return options_; }

  std::shared_ptr<PreparedProgram::Impl> Prepare(const Program& program, const Scope& scope,
                                                 std::vector<std::string> feeds,
                                                 std::vector<std::string> fetches) const {
    Verify(program);
    if (fetches.empty()) {
      for (const Variable& output : program.outputs()) fetches.push_back(output.name);
    }
    if (fetches.empty() && !HasEffects(program)) {
      Fail("the program has no outputs. Name the variables to fetch.");
    }
    CheckNames(program, feeds, fetches);
    rules_.CheckOverrides(program);
    PlanOptions options = options_;
    options.profile_group = program.revision();
    const ThreadLimit limit(options.threads);
    const BudgetScope budget(options.budget);
    std::optional<Program> marked;
    if (options.profiler &&
        std::ranges::any_of(program.global_block().ops, IsBackward, &Op::role)) {
      InsertPhaseMarkers(marked.emplace(program));
    }
    return std::make_shared<PreparedProgram::Impl>(
        marked ? *marked : program, scope, std::move(feeds), std::move(fetches), rules_, options);
  }

  std::shared_ptr<PreparedProgram::Impl> Cached(const Program& program, const Scope& scope,
                                                const Feeds& feeds,
                                                const std::vector<std::string>& fetches) {
    const auto feed_names = std::views::keys(feeds);
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(preparations_, [&](const Preparation& entry) {
      return entry.revision == program.revision() && entry.prepared->scope() == scope &&
             entry.fetches == fetches &&
             std::ranges::equal(entry.prepared->feed_names(), feed_names);
    });
    if (found != preparations_.end()) {
      preparations_.splice(preparations_.begin(), preparations_, found);
    } else {
      preparations_.push_front(
          {program.revision(), fetches,
           Prepare(program, scope, {feed_names.begin(), feed_names.end()}, fetches)});
      if (preparations_.size() > kMaxPreparations) preparations_.pop_back();
    }
    return preparations_.front().prepared;
  }

 private:
  struct Preparation {
    uint64_t revision;
    std::vector<std::string> fetches;
    std::shared_ptr<PreparedProgram::Impl> prepared;
  };

  LibraryRules rules_;
  PlanOptions options_;
  std::mutex mutex_;
  std::list<Preparation> preparations_;
};

Executor::Executor(Place place, const ExecutorOptions& options)
    : impl_(std::make_shared<Impl>(place, options)) {}

std::vector<Tensor> Executor::Run(const Program& program, const Scope& scope, const Feeds& feeds,
                                  const std::vector<std::string>& fetches) const {
  const auto prepared = impl_->Cached(program, scope, feeds, fetches);
  std::vector<Tensor> outputs(prepared->fetch_names().size());
  auto next = feeds.begin();
  prepared->Run(feeds.size(), [&]() -> const Tensor& { return (next++)->second; }, outputs);
  return outputs;
}

std::vector<StepInfo> Executor::Explain(const Program& program, const Scope& scope,
                                        const Feeds& feeds,
                                        const std::vector<std::string>& fetches) const {
  auto next = feeds.begin();
  return impl_->Cached(program, scope, feeds, fetches)
      ->Explain(feeds.size(), [&]() -> const Tensor& { return (next++)->second; });
}

PreparedProgram Executor::Prepare(const Program& program, const Scope& scope,
                                  std::vector<std::string> feeds,
                                  std::vector<std::string> fetches) const {
  return PreparedProgram(impl_->Prepare(program, scope, std::move(feeds), std::move(fetches)));
}

int Executor::threads() const { return impl_->options().threads; }

bool Executor::profiling() const { return impl_->options().profiler != nullptr; }

Profile Executor::profile() const {
  return profiling() ? impl_->options().profiler->Snapshot() : Profile{};
}

ScopedEvent Executor::ProfileEvent(std::string_view name) const {
  return {impl_->options().profiler, name};
}

void Executor::ResetProfile() const {
  if (profiling()) impl_->options().profiler->Reset();
}

}  // namespace weir
