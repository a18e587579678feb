#include "operators/cpu/kernels/all_reduce.h"
#include "operators/cpu/library.h"

namespace weir::cpu {
namespace {

template <typename KernelClass>
KernelChoice ChooseForBucket(std::span<const Operand> tensors) {
  Bucket bucket{tensors[0].dtype};
  if (!IsF32OrF64(bucket.dtype)) return DeclineDType(bucket.dtype);
  for (const Operand& tensor : tensors) bucket.sizes.push_back(tensor.size());
  return Accept<KernelClass>(bucket);
}

}  // namespace

void AddCollectiveKernels(KernelLibrary& library) {
  library.Add("all_reduce", [](const Problem& p) { return ChooseForBucket<AllReduce>(p.inputs); });
  library.Add("all_reduce_wait",
              [](const Problem& p) { return ChooseForBucket<AllReduceWait>(p.outputs); });
}

}  // namespace weir::cpu
