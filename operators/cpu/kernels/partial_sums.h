#pragma once

#include <cstdint>
#include <numeric>

#include "platform/runtime/parallel.h"

namespace weir::cpu {

// A gradient of weights has few blocks, and each is a sum over many pixels. Where the blocks do not
// divide among the threads, the pixels are cut into parts as well. The parts are fixed and are
// added in order, so the bits do not depend on which threads turn up.
class PartialSums {
 public:
  PartialSums(int64_t size, int64_t blocks, int threads)
      : size_(size), parts_(blocks >= 4 * threads ? 1 : threads / std::gcd(blocks, threads)) {}

  int64_t parts() const { return parts_; }
  int64_t scratch_size() const { return (parts_ - 1) * size_; }

  float* PlaceOf(int64_t part, float* result, float* scratch) const {
    return part == 0 ? result : scratch + (part - 1) * size_;
  }

  void AddUp(float* result, const float* scratch, int threads) const {
    ParallelFor(size_, ThreadsFor(scratch_size(), threads),
                [&](int64_t first, int64_t last, int /*thread*/) {
                  for (int64_t start = first; start < scratch_size(); start += size_) {
                    for (int64_t i = 0; i < last - first; ++i)
                      result[first + i] += scratch[start + i];
                  }
                });
  }

 private:
  int64_t size_;
  int64_t parts_;
};

}  // namespace weir::cpu
