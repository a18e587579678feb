#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "framework/ir/infer.h"
#include "operators/adapt/editable_model.h"

namespace weir::adapt {

// The types of a model's variables, and the small values that depend on no input's elements and on
// no parameter. Unlike the planner's passes, it leaves the ops as they are.
class ModelFacts {
 public:
  // `batch` takes the place of each input's first size. Throws if an op of block 0 refuses its
  // operands.
  explicit ModelFacts(const EditableModel& model, std::optional<int64_t> batch = std::nullopt);

  const Facts& operator[](const std::string& variable) const;
  // Without the names that were made up for its sizes.
  TensorType type(const std::string& variable) const;
  // Null if the rank is unknown. Sizes that are not numbers have names.
  const Dims* dims(const std::string& variable) const;
  // The elements of a short list of integers, of which any may be unknown.
  std::optional<Dims> elements(const std::string& variable) const;
  std::optional<std::vector<int64_t>> numbers(const std::string& variable) const;

  // How many ops of other blocks refused their operands.
  int refusals() const { return refusals_; }

 private:
  void Walk(const EditableModel& model, int block);
  std::vector<Facts> OfBranches(const EditableModel& model, const Op& op) const;
  std::vector<Facts> OfOutputs(const EditableModel& model, const Op& op) const;
  void TrackComparison(const Op& op, Facts& output);
  void Define(const std::string& variable, Facts facts);

  std::unordered_map<std::string, Facts> facts_;
  // For the result of `equal` on lists of sizes, which elements are true.
  std::unordered_map<std::string, std::vector<bool>> comparisons_;
  int64_t unnamed_ = 0;
  int refusals_ = 0;
};

// Whether the products of the two lists are equal, whatever sizes their names stand for.
bool EqualProducts(std::span<const Dim> a, std::span<const Dim> b);

}  // namespace weir::adapt
