#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "operators/adapt/editable_model.h"

namespace weir::adapt {

// Where a stored tensor goes.
struct Destinations {
  // The inputs at which it serves as a weight.
  std::vector<Use> weights;
  // The ops that only pass it on, such as views, casts and slices.
  std::vector<const Op*> passed;
  bool is_statistic = false;
};

// Tells what the tensors of an exported model are for, which its file does not say.
class WeightRoles {
 public:
  // Valid as long as a Wiring is.
  explicit WeightRoles(EditableModel& model);

  const Wiring& wiring() const { return wiring_; }

  Destinations Follow(const std::string& variable) const;
  Destinations Follow(const Use& use) const;

  // What the tensor is if, though in a weight's position, it was hardly meant to be learnt, such
  // as "a mask"; else nothing.
  std::string WhyFixed(const Tensor& value, const Use& use) const;
  // The same, if it holds for all of them.
  std::string WhyFixed(const Tensor& value, const std::vector<Use>& uses) const;

  // For the bias of a matrix product or a convolution, that layer's weights; else nothing.
  std::string LayerOfBias(const Use& use) const;

 private:
  void Trace(std::vector<Use> pending, Destinations& found) const;
  void AddUses(const std::string& variable, std::vector<Use>& uses) const;
  bool Varies(const Op& op) const;
  bool FeedsSoftmax(const Op& op) const;
  bool RepeatsOverBatch(const Tensor& value) const;
  bool IsInsideGroupNorm(const Op& op) const;

  const EditableModel& model_;
  Wiring wiring_;
  // The variables that depend on the elements of an input.
  std::unordered_set<std::string> varying_;
  // Those that have passed a layer: a product, a table or a normalisation.
  std::unordered_set<std::string> features_;
};

// Whether the input is the mean or the variance of a batch norm.
bool IsStatistic(const Use& use);
bool CanBeWeight(const Tensor& value);
bool IsUniform(const Tensor& value);
// Whether all slices of the tensor along the axis are equal.
bool IsUniformAlong(const Tensor& value, size_t axis);

}  // namespace weir::adapt
