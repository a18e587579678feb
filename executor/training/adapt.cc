#include "executor/training/adapt.h"

#include <algorithm>
#include <utility>

#include "executor/plan/op_patterns.h"
#include "executor/training/editable.h"
#include "framework/ir/program_names.h"
#include "framework/storage.h"
#include "operators/adapt/adapt.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

using Patterns = std::vector<std::string>;

std::string ChooseOutput(const Program& program, const std::string& wanted) {
  std::vector<std::string> names = NamesOf(program.outputs());
  if (names.empty()) Fail("the model has no output to train on. Give it one.");
  if (wanted.empty()) return names[0];
  if (std::ranges::count(names, wanted) == 0) {
    Fail("the model has no output {}.{} Choose from {}.", Quoted(wanted), DidYouMean(wanted, names),
         QuotedList(names));
  }
  return wanted;
}

bool Matches(const std::string& pattern, const adapt::Parameter& parameter) {
  return MatchesWildcard(pattern, parameter.name) ||
         std::ranges::any_of(parameter.readers, [&](const Op& op) { return Matches(pattern, op); });
}

void CheckPatterns(const Patterns& patterns, const std::vector<adapt::Parameter>& parameters) {
  for (const std::string& pattern : patterns) {
    const auto matches = [&](const adapt::Parameter& p) { return Matches(pattern, p); };
    if (std::ranges::any_of(parameters, matches)) continue;
    std::vector<std::string> exact;
    for (const adapt::Parameter& parameter : parameters) {
      exact.insert(exact.end(), {parameter.name, parameter.readers[0].name,
                                 "type:" + parameter.readers[0].type});
    }
    Fail(
        "the pattern {} matches no parameter, and no op that reads one.{} Use the name of either, "
        "with * for any text, or type: and the op's type.",
        Quoted(pattern), DidYouMean(pattern, exact));
  }
}

// Nothing if the parameter is to be trained.
std::string WhyFrozen(const adapt::Parameter& parameter, const AdaptOptions& options) {
  const auto matches = [&](const std::string& pattern) { return Matches(pattern, parameter); };
  if (!parameter.affects_output) return "the output does not depend on it";
  if (const auto found = std::ranges::find_if(options.freeze, matches);
      found != options.freeze.end()) {
    return "it matches " + Quoted(*found);
  }
  if (std::ranges::count(options.train, parameter.name) > 0) return "";
  if (!parameter.why_fixed.empty()) return parameter.why_fixed;
  return options.train.empty() || std::ranges::any_of(options.train, matches) ? "" : "not chosen";
}

// The user knows better than the importer what a tensor is for, such as a learnt temperature.
void MarkNamedTensors(adapt::EditableModel& model, const Patterns& names) {
  const std::vector<std::string> statistics = adapt::ListStatistics(model);
  for (const std::string& name : names) {
    Persistable* named = model.FindPersistable(name);
    if (named == nullptr || !IsFloat(model.scope.Get(name).dtype())) continue;
    named->is_parameter |= std::ranges::count(statistics, name) == 0;
  }
}

std::vector<ParameterUse> ChooseParameters(adapt::EditableModel& model,
                                           const adapt::EditableModel& scorer,
                                           const AdaptOptions& options) {
  const std::vector<adapt::Parameter> parameters = adapt::ListParameters(model, scorer);
  if (parameters.empty()) {
    Fail("the model has no parameter, so nothing can be trained. Export it with float weights.");
  }
  CheckPatterns(options.train, parameters);
  CheckPatterns(options.freeze, parameters);
  std::vector<ParameterUse> uses;
  for (const adapt::Parameter& parameter : parameters) {
    const Tensor value = model.scope.Get(parameter.name);
    const std::string reason = WhyFrozen(parameter, options);
    uses.push_back({.name = parameter.name,
                    .type = TensorType::Of(value.dtype(), value.shape()),
                    .reader = parameter.readers[0].name,
                    .trained = reason.empty(),
                    .why_frozen = reason});
  }
  if (std::ranges::none_of(uses, &ParameterUse::trained)) {
    Fail(
        "nothing can be trained, as every parameter is frozen, such as {} ({}). Freeze fewer, or "
        "choose one by its exact name.",
        Quoted(uses[0].name), uses[0].why_frozen);
  }
  return uses;
}

// Leaves the original in its file if that is where it is.
Tensor OwnCopy(const Tensor& tensor) {
  const Tensor loaded = Storage::Peek(tensor);
  return Storage::Of(loaded) == Storage::Of(tensor) ? tensor.Clone() : loaded;
}

}  // namespace

AdaptedModel Adapt(const Model& model, const AdaptOptions& options) {
  if (options.num_classes < 0) {
    Fail("the number of classes is {}. Give a positive one.", options.num_classes);
  }
  adapt::EditableModel whole = MakeEditable(model);
  const std::string output = ChooseOutput(model.program, options.output);
  AdaptedModel result;
  adapt::SeparateWeights(whole, options.keep_ties, result.notices);
  MarkNamedTensors(whole, options.train);
  if (options.num_classes > 0) {
    adapt::ReplaceHead(whole, output, options.num_classes, options.seed, result.notices);
  }

  adapt::EditableModel scorer = whole;
  scorer.blocks[0].outputs = {{output}};
  scorer.Prune();
  const std::optional<size_t> axes_after_classes = adapt::AxesAfterClasses(scorer);
  if (options.loss != Loss::kMeanSquaredError) adapt::ExposeLogits(scorer, result.notices);

  result.parameters = ChooseParameters(whole, scorer, options);
  for (Persistable& persistable : scorer.persistables) persistable.is_parameter = false;
  for (const ParameterUse& use : result.parameters) {
    if (!use.trained) continue;
    scorer.FindPersistable(use.name)->is_parameter = true;
    whole.scope.Set(use.name, OwnCopy(whole.scope.Get(use.name)));
  }
  for (const std::string& name : adapt::ListStatistics(whole)) {
    whole.scope.Set(name, OwnCopy(whole.scope.Get(name)));
  }

  result.fixed_batch = adapt::Rebatch(scorer, result.notices);
  if (options.loss == Loss::kCrossEntropy) {
    adapt::MoveClassesToAxis1(scorer, axes_after_classes, result.notices);
  }
  Variable& scores = scorer.blocks[0].outputs[0];
  scores.type = adapt::ModelFacts(scorer).type(scores.name);
  result.model = {whole.ToProgram(), whole.scope};
  result.scorer = scorer.ToProgram();
  return result;
}

}  // namespace weir
