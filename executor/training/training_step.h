#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "executor/training/objective.h"
#include "executor/training/ranks.h"
#include "framework/formats/safetensors.h"

namespace weir {

// The program that turns a batch into new weights, and the runs of it that make one step.
class TrainingStep {
 public:
  // Adds the backward pass and the optimizer to the objective, which must outlive this. The weights
  // are those of `adapted`, whose notices gain what was decided here.
  TrainingStep(AdaptedModel& adapted, const Objective& objective, const TrainerOptions& options,
               const Ranks& ranks);

  // False if one example gives a batch norm too few values for its statistics.
  bool TakesOneExample(const TrainerOptions& options) const;

  // The feeds of each run that this rank makes for its share of a step. Steps count from 0.
  std::vector<Feeds> Read(int64_t step, std::span<const int64_t> batch) const;
  // Updates the weights, and returns the mean loss over the batch of all ranks.
  double Run(const std::vector<Feeds>& runs);
  // Frees the plan and its memory, until the next Run.
  void Release() { prepared_.reset(); }

  const Model& model() const { return model_; }
  // All that a step changes: weights, statistics and the optimizer's state.
  NamedTensors state() const;
  // Each rank gathers statistics from its own examples. This gives all those of rank 0.
  void ShareStatistics();

  Profile profile() const { return executor_.profile(); }

 private:
  std::string AddInput(const std::string& stem, DType dtype);
  void ChooseStatistics(AdaptedModel& adapted, std::optional<bool> wish);
  void AppendUpdate(const AdaptedModel& adapted, OptimizerOptions optimizer);

  const Objective& objective_;
  Ranks ranks_;
  int64_t batch_size_;
  uint64_t seed_;
  Model model_;
  Executor executor_;
  std::optional<PreparedProgram> prepared_;
  std::set<std::string> updated_;
  // The objective with batch statistics, and the variables that it keeps them in.
  Program forward_;
  std::set<std::string> statistics_;
  // Inputs: the run's share of the step's examples, the dropout key, and whether the run is the
  // step's last. The last two are empty where the program has no use for them.
  std::string share_;
  std::string key_;
  std::string apply_;
};

}  // namespace weir
