#pragma once

// What the loops that the compiler writes for elementwise chains are made of.
#include <initializer_list>

#include "operators/cpu/kernels/elementwise.h"
#include "operators/cpu/kernels/formulas.h"
#include "platform/runtime/convert.h"

// An output may be an input, but an iteration touches only its own element of each.
#ifdef __clang__
#define WEIR_INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#else
#define WEIR_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

// Compiles a function several times, for the loader to choose.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WEIR_FOR_EACH_VECTOR_WIDTH [[gnu::target_clones("arch=x86-64-v4", "avx2", "default")]]
#else
#define WEIR_FOR_EACH_VECTOR_WIDTH
#endif

namespace weir::cpu {

struct Coefficients {
  double alpha = 0;
  double beta = 0;
};

template <Function kFunction, typename First, typename T>
[[gnu::always_inline]] inline auto Apply(First a, T b, T c, Coefficients numbers = {}) {
  return static_cast<scalar::ResultOf<kFunction, T>>(
      scalar::Formula<kFunction>::Of(a, b, c, numbers.alpha, numbers.beta));
}

template <Function kFunction, typename T>
[[gnu::always_inline]] inline auto Apply(T a, T b) {
  return Apply<kFunction>(a, b, b);
}

template <Function kFunction, typename T>
[[gnu::always_inline]] inline auto Apply(T a, Coefficients numbers = {}) {
  return Apply<kFunction>(a, a, a, numbers);
}

inline void ApplyToRow(const FunctionCall& call, std::initializer_list<const void*> inputs,
                       void* output, int64_t count) {
  Simd().find_row(call.function)(inputs.begin(), output, count, call);
}

}  // namespace weir::cpu
