#pragma once

#include <type_traits>

#include "operators/common/elementwise_functions.h"
#include "operators/common/scalar_math.h"

// The list of elementwise functions as code for single elements.
namespace weir::scalar {

template <Function kFunction>
struct Formula;

#define WEIR_FORMULA(enumerator, name, arity, signature, expression)              \
  template <>                                                                     \
  struct Formula<Function::enumerator> {                                          \
    template <typename T, typename First>                                         \
    static auto Of(First a, [[maybe_unused]] T b, [[maybe_unused]] T c,           \
                   [[maybe_unused]] double alpha, [[maybe_unused]] double beta) { \
      return expression;                                                          \
    }                                                                             \
  };
WEIR_ELEMENTWISE_FUNCTIONS(WEIR_FORMULA)
#undef WEIR_FORMULA

template <Function kFunction>
inline constexpr FunctionInfo kInfoOf = kFunctions[static_cast<size_t>(kFunction)];

// `T` is the type of the last operand.
template <Function kFunction, typename T>
using ResultOf = std::conditional_t<kInfoOf<kFunction>.signature == Signature::kComparison ||
                                        kInfoOf<kFunction>.signature == Signature::kFloatTest,
                                    bool, T>;

}  // namespace weir::scalar
