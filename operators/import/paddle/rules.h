#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "operators/import/paddle/node_context.h"

namespace weir::paddle_import {

// Writes one Paddle op as Weir ops, and returns the variables that stand for its results.
// To refuse the op, it fails with a phrase that reads on from the op type: "with p = 3".
using WriteMany = std::function<Names(NodeContext&)>;
using WriteOne = std::function<std::string(NodeContext&)>;

struct Rule {
  Spellings spellings;
  WriteMany write;
};

class Rules {
 public:
  using ByType = std::map<std::string, Rule, std::less<>>;

  // Enters a rule under its signature in each format; an empty one means that the format lacks the
  // op. A signature is the op type, then a key for each positional operand, and `spelling=key` for
  // each slot or attribute that the rule knows by another name: "transpose X perm=axis".
  void Add(std::string_view legacy, std::string_view json, const WriteOne& write);
  void AddMany(std::string_view legacy, std::string_view json, const WriteMany& write);

  const ByType& Of(PaddleFormat format) const {
    return format == PaddleFormat::kJson ? json_ : legacy_;
  }

 private:
  ByType legacy_;
  ByType json_;
};

const Rules& AllRules();

void AddArrayRules(Rules& rules);
void AddDetectionRules(Rules& rules);
void AddElementwiseRules(Rules& rules);
void AddIndexingRules(Rules& rules);
void AddLayerRules(Rules& rules);
void AddRecurrentRule(Rules& rules);
void AddReductionRules(Rules& rules);
void AddResizeRules(Rules& rules);
void AddSelectionRules(Rules& rules);
void AddShapeRules(Rules& rules);
void AddSourceRules(Rules& rules);
void AddWindowRules(Rules& rules);

// Applies a formula for [N, C, ...] to the input X, whose layout the setting "data_format" gives.
std::string InChannelsFirst(NodeContext& node,
                            const std::function<std::string(const Term&)>& formula);

// Older files have an attribute of values for each dtype.
inline constexpr std::array kValueLists = {"values",       "bool_values", "int32_values",
                                           "int64_values", "fp16_values", "fp32_values",
                                           "fp64_values"};
// The tensor that one of those and the setting "shape" spell.
Tensor ListedValues(NodeContext& node, DType dtype);

// `first`, `first + 1` and so on, short of `end`.
Ints AxesFrom(int64_t first, int64_t end);
// Maps an axis from [-rank, rank) to [0, rank).
int64_t AxisWithin(int64_t axis, int64_t rank);

}  // namespace weir::paddle_import
