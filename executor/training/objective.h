#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "executor/training/adapt.h"
#include "executor/training/training_data.h"

namespace weir {

// A model's predictions set against the labels of a data set: the scorer with a loss, and the
// feeds that it takes. Training and validation both start from it.
class Objective {
 public:
  // Runs the scorer once to learn the shape of its output, then checks every label against that.
  // `data` must outlive this.
  Objective(const AdaptedModel& adapted, const TrainingData& data, const TrainerOptions& options);

  // For inference. Its outputs are the mean loss, and the prediction that the loss takes.
  const Program& program() const { return program_; }
  const std::string& loss() const { return program_.outputs()[0].name; }
  DType dtype() const { return dtype_; }
  bool has_accuracy() const { return loss_ != Loss::kMeanSquaredError; }

  // The most examples that one run takes, out of a batch of this size.
  int64_t RunSize(int64_t batch_size) const { return fixed_batch_ > 0 ? fixed_batch_ : batch_size; }
  // For one run on at least one example.
  Feeds Read(std::span<const int64_t> examples) const;
  // The share of the labels in `feeds` that the prediction gets right.
  double Accuracy(const Feeds& feeds, const Tensor& prediction) const;

 private:
  Feeds ReadInputs(std::span<const int64_t> examples) const;
  DType label_dtype() const { return loss_ == Loss::kCrossEntropy ? DType::kI64 : dtype_; }
  std::string Reshape(const std::string& prediction, const Shape& example_shape);
  // Both set `label_shape_`, and return the prediction in the form that the loss takes.
  std::string MatchClasses(const std::string& prediction, const Shape& example_shape);
  std::string MatchValues(const std::string& prediction, const Shape& example_shape);
  void CheckLabels() const;

  const TrainingData& data_;
  Loss loss_;
  int64_t fixed_batch_;
  Program program_;
  DType dtype_ = DType::kUnknown;
  int64_t classes_ = 0;
  // Of one example.
  Shape label_shape_;
  std::string labels_;
  // Lists the rows of a fixed batch that are not padding. Empty where there is never any.
  std::string rows_;
};

// Without profiling, and without the overrides that match only ops of the training step.
Executor InferenceExecutor(const Program& program, const TrainerOptions& options);
// For a single run that only probes the model. It keeps to `cpu`, since a first call into oneDNN
// costs megabytes that the training step may never need.
Executor TrialExecutor(const TrainerOptions& options);

// Appends an op with the role Loss, and returns its output.
std::string AppendToLoss(Program& program, const std::string& type, std::vector<std::string> inputs,
                         Attributes attributes = {});

}  // namespace weir
