// Highway includes this file once for each instruction set.

#include "operators/cpu/kernels/simd.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <string>
#include <utility>

#include "operators/common/scalar_math.h"
#include "operators/cpu/kernels/dropout.h"
#include "operators/cpu/kernels/gemm.h"
#include "weir/error.h"

// Only the baseline, AVX2 and AVX-512 are built, and the choice among them is made below, because
// Highway's own would need its shared library.
#define HWY_IS_DEBUG_BUILD 0
#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | ~(2 * HWY_SSSE3 - 1)))
#else
#define HWY_COMPILE_ONLY_STATIC
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "operators/cpu/kernels/simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weir::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Each part uses those above it.
#include "operators/cpu/kernels/simd_vector.inc"

#include "operators/cpu/kernels/simd_depthwise.inc"
#include "operators/cpu/kernels/simd_functions.inc"
#include "operators/cpu/kernels/simd_gemm.inc"
#include "operators/cpu/kernels/simd_optimizers.inc"
#include "operators/cpu/kernels/simd_packing.inc"
#include "operators/cpu/kernels/simd_rows.inc"
#include "operators/cpu/kernels/simd_vector_products.inc"
#include "operators/cpu/kernels/simd_windows.inc"

#include "operators/cpu/kernels/simd_channels.inc"
#include "operators/cpu/kernels/simd_tables.inc"
#include "operators/cpu/kernels/simd_window_gradients.inc"
#include "operators/cpu/kernels/simd_winograd.inc"
#include "operators/cpu/kernels/simd_winograd_filters.inc"

#include "operators/cpu/kernels/simd_winograd4.inc"

constexpr TrainingRoutines kTraining = {
    kLanes,     kTableWidth, MultiplyTables, DepthwiseGradInput, DepthwiseGradWeights, MaxPoolGrad,
    AddMoments, AddSums,     Affine,         WinogradSpread,     WinogradTaps};

}  // namespace

SimdRoutines Routines(std::string_view name) {
  static_assert(kPanelWidth <= SimdRoutines::kMaxPanelWidth);
  return {.instruction_set = name,
          .training = kTraining,
          .panel_width = kPanelWidth,
          .gemm = Gemm,
          .dot_rows = DotRows,
          .weigh_rows = WeighRows,
          .transpose = Transpose,
          .pack = Pack,
          .depthwise = Depthwise,
          .find_depthwise_row = FindDepthwiseRow,
          .max_pool = MaxPool,
          .winograd2 = {WinogradInput, WinogradOutput, WinogradFilters},
          .winograd4 = {Winograd4Input, Winograd4Output, Winograd4Filters},
          .find_row = FindRow,
          .softmax = Softmax,
          .normalize = Normalize,
          .softmax_grad = SoftmaxGrad,
          .normalize_grad = NormalizeGrad,
          .sum = WideSum<false>,
          .sum_of_squares = WideSum<true>,
          .add_rows = AddRows,
          .update = Update,
          .dropout = DropFloats};
}

}  // namespace weir::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir::cpu {
namespace {

SimdRoutines ChooseRoutines() {
  const char* variable = std::getenv("WEIR_MAX_ISA");
  const std::string limit = variable == nullptr || *variable == '\0' ? "avx512" : variable;
  if (limit != "baseline" && limit != "avx2" && limit != "avx512") {
    throw Error(
        "WEIR_MAX_ISA names no instruction set. Use baseline, avx2 or avx512, or unset it.");
  }
#if HWY_TARGETS & HWY_AVX3
  if (limit == "avx512" && __builtin_cpu_supports("avx512f") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw")) {
    return N_AVX3::Routines("avx512");
  }
#endif
#if HWY_TARGETS & HWY_AVX2
  if (limit != "baseline" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    return N_AVX2::Routines("avx2");
  }
#endif
  return HWY_STATIC_DISPATCH(Routines)("baseline");
}

}  // namespace

const SimdRoutines& Simd() {
  static const SimdRoutines routines = ChooseRoutines();
  return routines;
}

}  // namespace weir::cpu
#endif
