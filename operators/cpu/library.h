#pragma once

#include "framework/kernel_registry.h"
#include "platform/runtime/visit_dtype.h"

namespace weir::cpu {

KernelLibrary MakeLibrary();

// Its parts.
void AddCollectiveKernels(KernelLibrary& library);
void AddAttentionKernels(KernelLibrary& library);
void AddElementwiseKernels(KernelLibrary& library);
void AddGradientKernels(KernelLibrary& library);
void AddMovementKernels(KernelLibrary& library);
void AddStatisticsKernels(KernelLibrary& library);
void AddProductKernels(KernelLibrary& library);
void AddResizeKernels(KernelLibrary& library);
void AddSelectionKernels(KernelLibrary& library);
void AddTrainingKernels(KernelLibrary& library);
void AddSources(KernelLibrary& library);

inline bool IsF32OrF64(DType dtype) { return dtype == DType::kF32 || dtype == DType::kF64; }

inline KernelChoice DeclineDType(DType dtype) {
  return Decline("no kernel for " + std::string(ToString(dtype)));
}

}  // namespace weir::cpu
