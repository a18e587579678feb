#pragma once

// Short forms for the rules that write an op as a formula. Unless one says so, none needs a rank.

#include <cstdint>
#include <string>
#include <vector>

#include "framework/ir/term.h"

namespace weir {
// Keeps these short names apart from the rest of the library's.
inline namespace formula {

using Integers = std::vector<int64_t>;

Term Cast(const Term& x, DType dtype);
Term Select(const std::string& condition, const Term& a, const Term& b);
inline std::string Less(const Term& a, const Term& b) { return a.Call("less", {b}); }
inline std::string Equal(const Term& a, const Term& b) { return a.Call("equal", {b}); }
inline Term Min(const Term& a, const Term& b) { return a.Call("min", {b}); }
inline Term Max(const Term& a, const Term& b) { return a.Call("max", {b}); }
Term SumOver(const Term& x, const Integers& axes);
// The run fails with the message unless all of the condition is true, or x is empty.
inline Term Require(const Term& x, const std::string& condition, const char* message) {
  return x.Call("require", {condition}, {{"message", message}});
}

// Sizes and lists of them are i64 vectors.

Term List(Emitter& emitter, const Integers& values);
Term ShapeOf(const Term& x, int64_t start = 0, int64_t end = INT64_MAX);
Term Extent(const Term& x, int64_t axis);
Term Count(const Term& x);
// 0, 1, 2 and so on, below a size.
Term Iota(const Term& size);
Term Filled(const Term& shape, DType dtype, double value);

Term Join(const std::vector<Term>& parts, int64_t axis = 0);
std::vector<Term> Split(const Term& x, size_t parts, int64_t axis);
// To the sizes in these lists.
Term Reshape(const Term& x, const std::vector<Term>& sizes);
Term Flat(const Term& x);
Term AsScalar(const Term& x);
Term Unsqueeze(const Term& x, const Integers& axes);
Term Transpose(const Term& x, const Integers& perm);
Term Slice(const Term& x, int64_t axis, const Term& start, const Term& end);
// Drops the axis.
Term At(const Term& x, int64_t axis, int64_t index);
// A vector, shaped so that it broadcasts along one axis of `like`.
Term Along(const Term& vector, const Term& like, int64_t axis);

Term Gather(const Term& x, const Term& indices, int64_t axis = 0);
// Updates the rows of `table` that `indices` name.
Term Scatter(const Term& table, const Term& indices, const Term& updates,
             const std::string& reduction = "none");
// The row-major position of each element.
Term Positions(const Term& x);
// The positions of the true elements, in a vector whose size depends on the data.
Term TruePositions(Emitter& emitter, const std::string& mask);
// The indices that sort a vector. Equal elements keep their order.
Term SortingOrder(const Term& vector, bool descending = false);
// The inverse of a permutation.
Term Inverted(const Term& order);

}  // namespace formula
}  // namespace weir
