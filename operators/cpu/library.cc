#include "operators/cpu/library.h"

#include <fmt/format.h>

#include "operators/cpu/kernels/simd.h"

namespace weir::cpu {

KernelLibrary MakeLibrary() {
  KernelLibrary library{.name = kCpuLibrary,
                        .version = fmt::format("Eigen {} and Highway, using {}", WEIR_EIGEN_VERSION,
                                               Simd().instruction_set)};
  AddCollectiveKernels(library);
  AddElementwiseKernels(library);
  AddGradientKernels(library);
  AddMovementKernels(library);
  AddStatisticsKernels(library);
  AddProductKernels(library);
  AddResizeKernels(library);
  AddAttentionKernels(library);
  AddSelectionKernels(library);
  AddTrainingKernels(library);
  AddSources(library);
  return library;
}

}  // namespace weir::cpu
