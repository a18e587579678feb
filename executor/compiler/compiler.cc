#include "weir/compiler.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "executor/compiler/lowering.h"
#include "executor/compiler/project.h"
#include "executor/compiler/project_folder.h"
#include "executor/plan_cache.h"
#include "executor/preparation.h"
#include "platform/runtime/parallel.h"

namespace weir {
namespace {

// In the program's order, and then any other variables that are fed.
std::vector<std::string> InputNames(const Program& program, const std::vector<Feeds>& examples) {
  if (examples.empty()) Fail("there are no shapes to compile for. Give an example of the inputs.");
  const auto keys = std::views::keys(examples[0]);
  std::vector<std::string> names(keys.begin(), keys.end());
  for (const Feeds& example : examples) {
    if (std::ranges::equal(std::views::keys(example), names)) continue;
    Fail("the examples name different inputs. Give each of them {}.", QuotedList(names));
  }
  std::ranges::stable_sort(names, {}, [&](const std::string& name) {
    return std::ranges::find(program.inputs(), name, &Variable::name) - program.inputs().begin();
  });
  return names;
}

bool HasInputs(const compiler::Routine& routine, const std::vector<compiler::NamedType>& inputs) {
  return std::ranges::equal(routine.inputs, inputs, {}, &compiler::NamedType::shape,
                            &compiler::NamedType::shape);
}

}  // namespace

CompiledProject Compile(const Program& program, const Scope& scope,
                        const std::vector<Feeds>& examples, const std::filesystem::path& folder,
                        const CompileOptions& options) {
  compiler::CheckProjectName(options.name);
  if (options.place.kind != Place::Kind::kCpu) {
    Fail("cannot compile for {}: this build has no CUDA backend. Use the place cpu.",
         ToString(options.place));
  }
  PlanOptions plan_options = PlanOptionsFor(options.place, options.executor);
  const LibraryRules rules(options.executor);
  const std::vector<std::string> inputs = InputNames(program, examples);
  std::vector<std::string> feeds = inputs;
  std::vector<Tensor> fixed;
  for (const auto& [name, value] : options.fixed_inputs) {
    feeds.push_back(name);
    fixed.push_back(value);
  }
  std::vector<std::string> fetches = options.fetches;
  CheckRequest(program, feeds, fetches, rules);
  compiler::RequireReplaceable(folder);

  const std::optional<Program> marked = MarkedForProfile(program, plan_options);
  compiler::LoweredModel model{.threads = plan_options.threads,
                               .profiles = plan_options.profiler != nullptr};
  plan_options.profiler = nullptr;
  plan_options.watcher = nullptr;
  const ThreadLimit limit(plan_options.threads);
  const BudgetScope budget(plan_options.budget);
  PlanCache plans(marked ? *marked : program, scope, feeds, fetches, rules, plan_options);

  for (const Feeds& example : examples) {
    std::vector<Tensor> values;
    std::vector<compiler::NamedType> types;
    for (const std::string& name : inputs) {
      const Tensor& value = values.emplace_back(example.at(name));
      types.push_back({name, value.dtype(), value.shape()});
      if (value.dtype() == examples[0].at(name).dtype()) continue;
      Fail("the examples give {} different dtypes. Give it the same in each.", Quoted(name));
    }
    values.insert(values.end(), fixed.begin(), fixed.end());
    std::string key;
    plans.signature().Check(values, key);
    if (std::ranges::any_of(model.routines, [&](const auto& r) { return HasInputs(r, types); })) {
      continue;
    }
    const std::shared_ptr<const Plan> plan = plans.PlanFor(values, key);
    model.routines.push_back(compiler::Lower(*plan, std::move(types), fixed, fetches));
    model.state = plan->state();
    model.state_names = plan->StateNames();
  }
  return compiler::GenerateProject(model, options, folder);
}

}  // namespace weir
