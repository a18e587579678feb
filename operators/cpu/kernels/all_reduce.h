#pragma once

#include <cstdint>
#include <vector>

#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

namespace weir::cpu {

// Tensors that travel together.
struct Bucket {
  DType dtype;
  std::vector<int64_t> sizes;
};

// Starts to sum its inputs over all ranks, and gives a ticket.
class AllReduce final : public Kernel {
 public:
  static constexpr char kName[] = "all_reduce";
  using Params = Bucket;

  explicit AllReduce(Params params) : bucket_(std::move(params)) {}
  void Run(const KernelArgs& args) const override;

 private:
  Bucket bucket_;
};

// Takes that ticket, and gives the sums once they have arrived.
class AllReduceWait final : public Kernel {
 public:
  static constexpr char kName[] = "all_reduce_wait";
  using Params = Bucket;

  explicit AllReduceWait(Params params) : bucket_(std::move(params)) {}
  void Run(const KernelArgs& args) const override;

 private:
  Bucket bucket_;
};

}  // namespace weir::cpu
