#include "executor/training/training_step.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "executor/plan/preferences.h"
#include "executor/training/all_reduce.h"
#include "executor/training/dropout.h"
#include "executor/training/example_order.h"
#include "executor/training/optimizer.h"
#include "framework/ir/program_names.h"
#include "framework/tensor_values.h"
#include "operators/builtins.h"
#include "platform/fail.h"

namespace weir {
namespace {

constexpr char kKeyStem[] = "dropout_key";

std::vector<std::string> TrainedNames(const AdaptedModel& adapted) {
  std::vector<std::string> names;
  for (const ParameterUse& parameter : adapted.parameters) {
    if (parameter.trained) names.push_back(parameter.name);
  }
  return names;
}

}  // namespace

TrainingStep::TrainingStep(AdaptedModel& adapted, const Objective& objective,
                           const TrainerOptions& options, const Ranks& ranks)
    : objective_(objective),
      ranks_(ranks),
      batch_size_(options.batch_size),
      seed_(options.seed),
      // The optimizer's state stays out of the scope that the caller gets back.
      model_{objective.program(), adapted.model.scope.NewChild()},
      executor_(options.place, options.executor) {
  ChooseStatistics(adapted, options.batch_statistics);
  if (options.dropout && EnableDropout(model_.program, NamesIn(model_.program).Take(kKeyStem))) {
    key_ = AddInput(kKeyStem, DType::kI64);
    adapted.notices.emplace_back("Dropout is on in training, and off in validation.");
  }
  AppendUpdate(adapted, options.optimizer);
  LibraryRules(options.executor).CheckOverrides(model_.program);
  updated_ = UpdatedVariables(model_.program);
}

NamedTensors TrainingStep::state() const {
  // The caller may have set a weight in the scope since the last time.
  NamedTensors tensors;
  for (const std::string& name : updated_) tensors[name] = model_.scope.Get(name);
  return tensors;
}

std::string TrainingStep::AddInput(const std::string& stem, DType dtype) {
  std::string name = NamesIn(model_.program).Take(stem);
  model_.program.AddInput(0, {name, {dtype, {}}});
  return name;
}

void TrainingStep::ChooseStatistics(AdaptedModel& adapted, std::optional<bool> wish) {
  if (wish == false) return;
  Program program = model_.program;
  if (wish) {
    UseBatchStatistics(program);
  } else {
    UseBatchStatisticsWhereTrained(program);
  }
  if (program == model_.program) return;
  const int64_t run_size = objective_.RunSize(batch_size_);
  if (run_size != batch_size_ || run_size == 1) {
    adapted.notices.push_back(fmt::format(
        "The model runs on batches of {}, so its batch norms {}.", run_size,
        wish ? "take their statistics from that many examples" : "keep their stored statistics"));
    if (!wish) return;
  } else {
    adapted.notices.push_back(
        fmt::format("{} use each batch's statistics, and update the stored ones.",
                    wish ? "Batch norms" : "Trained batch norms"));
  }
  model_.program = forward_ = std::move(program);
  statistics_ = UpdatedVariables(model_.program);
}

void TrainingStep::AppendUpdate(const AdaptedModel& adapted, OptimizerOptions optimizer) {
  share_ = AddInput("batch_share", objective_.dtype());
  const std::string weighted = AppendToLoss(model_.program, "mul", {objective_.loss(), share_});
  model_.program.SetOutputs(0, {{weighted, {}}});
  std::vector<Gradient> gradients =
      AppendBackward(model_, weighted, {.with_respect_to = TrainedNames(adapted)});
  if (ranks_.size() > 1) gradients = AppendAllReduce(model_.program, std::move(gradients));
  if (objective_.RunSize(batch_size_) < batch_size_) {
    apply_ = AddInput("apply_gradients", DType::kBool);
    optimizer.apply_when = apply_;
  }
  AppendOptimizer(model_, gradients, optimizer);
}

bool TrainingStep::TakesOneExample(const TrainerOptions& options) const {
  if (statistics_.empty()) return true;
  Scope trial = model_.scope.NewChild();
  for (const std::string& name : statistics_) trial.Set(name, trial.Get(name).Clone());
  const Feeds feeds = objective_.Read(std::array<int64_t, 1>{});
  try {
    TrialExecutor(options).Run(forward_, trial, feeds);
    return true;
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {
    return false;
  }
}

std::vector<Feeds> TrainingStep::Read(int64_t step, std::span<const int64_t> batch) const {
  const std::span own = Stretch(batch, ranks_.rank(), batch_size_);
  const int64_t run_size = objective_.RunSize(batch_size_);
  // Every run sums gradients over all ranks, so each makes as many as rank 0, whose share is
  // largest.
  const int64_t count = (std::ssize(Stretch(batch, 0, batch_size_)) - 1) / run_size + 1;
  std::vector<Feeds> runs;
  for (int64_t run = 0; run < count; ++run) {
    const std::span examples = Stretch(own, run, run_size);
    Feeds feeds = objective_.Read(examples.empty() ? Stretch(batch, 0, run_size) : examples);
    const double share = static_cast<double>(examples.size()) / static_cast<double>(batch.size());
    feeds[share_] = TensorOf<double>(objective_.dtype(), {}, {share});
    if (!apply_.empty()) feeds[apply_] = Tensor::Scalar(run + 1 == count);
    if (!key_.empty()) {
      const uint64_t key = MixSeed({seed_, static_cast<uint64_t>(step), static_cast<uint64_t>(run),
                                    static_cast<uint64_t>(ranks_.rank())});
      feeds[key_] = Tensor::Scalar(static_cast<int64_t>(key));
    }
    runs.push_back(std::move(feeds));
  }
  return runs;
}

double TrainingStep::Run(const std::vector<Feeds>& runs) {
  double loss = 0;
  for (const Feeds& feeds : runs) {
    if (!prepared_) {
      const auto names = std::views::keys(feeds);
      prepared_ = executor_.Prepare(model_.program, model_.scope, {names.begin(), names.end()});
    }
    const auto values = std::views::values(feeds);
    loss += ValuesAs<double>(prepared_->Run(std::vector(values.begin(), values.end()))[0])[0];
  }
  return ranks_.Sum(loss);
}

void TrainingStep::ShareStatistics() {
  if (ranks_.size() == 1) return;
  for (const std::string& name : statistics_) {
    Tensor statistic = model_.scope.Get(name);
    std::vector<double> values = ValuesAs<double>(statistic);
    ranks_.Broadcast(values);
    const Tensor shared = TensorOf(statistic.dtype(), statistic.shape(), values);
    std::ranges::copy(BytesOf(shared), static_cast<char*>(statistic.mutable_data()));
  }
}

}  // namespace weir
