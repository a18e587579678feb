#include "executor/training/validation.h"

#include "executor/training/example_order.h"
#include "framework/tensor_values.h"

namespace weir {

std::optional<Validation> Validate(const Objective& objective, const Scope& scope,
                                   std::span<const int64_t> examples, const TrainerOptions& options,
                                   const Ranks& ranks, const std::atomic<bool>& stop) {
  double loss = 0;
  double right = 0;
  double count = 0;
  ranks.Together([&] {
    const Executor executor = InferenceExecutor(objective.program(), options);
    for (int64_t index = ranks.rank(); !stop; index += ranks.size()) {
      const std::span batch = Stretch(examples, index, objective.RunSize(options.batch_size));
      if (batch.empty()) break;
      const Feeds feeds = objective.Read(batch);
      const std::vector<Tensor> outputs = executor.Run(objective.program(), scope, feeds);
      const auto size = static_cast<double>(batch.size());
      loss += size * ValuesAs<double>(outputs[0])[0];
      if (objective.has_accuracy()) right += size * objective.Accuracy(feeds, outputs[1]);
      count += size;
    }
  });
  count = ranks.Sum(count);
  if (count < static_cast<double>(examples.size())) return std::nullopt;
  Validation validation{.loss = ranks.Sum(loss) / count};
  if (objective.has_accuracy()) validation.accuracy = ranks.Sum(right) / count;
  return validation;
}

}  // namespace weir
