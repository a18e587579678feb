#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "tests/operators/cases/array.h"

namespace weir::cases {

struct OpCase {
  // The outermost op's type, a slash, and what the case is about: "conv/dilated_f32".
  std::string name;
  std::string call;
  // Empty if the references supply the result.
  std::string results;
  // If not empty, the call must fail with this phrase.
  std::string error;
  Tolerance tolerance;
  // Holds only for libraries that keep a NaN as IEEE 754 arithmetic does.
  bool needs_ieee = false;

  std::string type() const { return call.substr(0, call.find('(')); }
  bool is_nested() const { return std::ranges::count(call, '(') > 1; }
  size_t output_count() const;
};

// Collects cases, in the notation that docs/testing.md describes. Each `<a|b>` in a call makes one
// case for each choice, and `$1`, `$2` and so on repeat the choices.
class Table {
 public:
  // Applies to the cases that follow.
  void Allow(const Tolerance& tolerance) { tolerance_ = tolerance; }

  void Add(const char* name, const char* call, const char* results = "");
  void AddIeee(const char* name, const char* call, const char* results = "");
  void Refuse(const char* name, const char* call, const char* error);

  const std::vector<OpCase>& cases() const { return cases_; }

 private:
  void Expand(OpCase pattern, char choice_number = '1');

  Tolerance tolerance_;
  std::vector<OpCase> cases_;
};

inline constexpr Tolerance kExact;
// Sums of up to a few thousand products of numbers around 1.
inline constexpr Tolerance kProducts{.of_largest = 16};

void AddElementwiseCases(Table& t);
void AddLossCases(Table& t);
void AddMatrixCases(Table& t);
void AddModelCases(Table& t);
void AddMovementCases(Table& t);
void AddResamplingCases(Table& t);
void AddSelectionCases(Table& t);
void AddShapeCases(Table& t);
void AddStatisticsCases(Table& t);
void AddTrainingCases(Table& t);
void AddWindowCases(Table& t);
void AddWindowGradientCases(Table& t);

const std::vector<OpCase>& AllCases();
// Calls in f64 whose gradients are checked.
const std::vector<OpCase>& GradientCases();

}  // namespace weir::cases
