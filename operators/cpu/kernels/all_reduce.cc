#include "operators/cpu/kernels/all_reduce.h"

#include <algorithm>
#include <numeric>

#include "platform/collective/communicator.h"

namespace weir::cpu {
namespace {

int64_t TotalOf(const Bucket& bucket) {
  return std::reduce(bucket.sizes.begin(), bucket.sizes.end());
}

size_t BytesOf(const Bucket& bucket, size_t index) {
  return static_cast<size_t>(bucket.sizes[index]) * SizeOf(bucket.dtype);
}

}  // namespace

void AllReduce::Run(const KernelArgs& args) const {
  const auto fill = [&](std::byte* next) {
    for (size_t i = 0; i < bucket_.sizes.size(); ++i) {
      next = std::copy_n(args.input<std::byte>(i), BytesOf(bucket_, i), next);
    }
  };
  *args.output<int64_t>() = Communicator::World().StartSum(bucket_.dtype, TotalOf(bucket_), fill);
}

void AllReduceWait::Run(const KernelArgs& args) const {
  const auto read = [&](const std::byte* next) {
    for (size_t i = 0; i < bucket_.sizes.size(); ++i) {
      std::copy_n(next, BytesOf(bucket_, i), args.output<std::byte>(i));
      next += BytesOf(bucket_, i);
    }
  };
  Communicator::World().FinishSum(*args.input<int64_t>(0), bucket_.dtype, TotalOf(bucket_), read);
}

}  // namespace weir::cpu
