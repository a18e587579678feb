#pragma once

// For the ops in which a bad number would otherwise count from the end, or be cut to fit.

#include "operators/import/formula.h"

namespace weir {
inline namespace formula {

inline Term NotNegative(const Term& indices) {
  return Require(indices, indices > -1,
                 "an index is negative. Check the feeds that the indices come from.");
}

// From 0 up to, but not including, `end`.
inline Term Below(const Term& x, const Term& end, const char* message) {
  return Require(x, x.emitter().Call("and", {x > -1, Less(x, end)}), message);
}

inline Term ValidLengths(const Term& lengths, const Term& steps) {
  return Below(lengths, AsScalar(steps) + 1,
               "a sequence's length is negative, or more than the input has steps. Check the "
               "feeds that the lengths come from.");
}

}  // namespace formula
}  // namespace weir
