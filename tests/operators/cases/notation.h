#pragma once

#include <string>
#include <vector>

#include "tests/operators/cases/array.h"
#include "weir/op.h"

// Reads the notation of the case table, which docs/testing.md describes. A mistake in it throws
// std::invalid_argument, so that it cannot pass for the weir::Error that a case expects.
namespace weir::cases {

// An op with its operands, or a tensor if the type is empty.
struct Expression {
  std::string type;
  std::vector<Expression> operands;
  Attributes attributes;
  // Rounded to its dtype.
  Array tensor;
};

// "conv(f32[1,3,8,8], f32[4,3,3,3], pads=[1,1,1,1])". The same text gives the same elements.
Expression ParseCall(const std::string& text);

// "f32[2]{1,2}, f32[1]{3}". Floats keep all the digits that are written.
std::vector<Array> ParseResults(const std::string& text);

}  // namespace weir::cases
