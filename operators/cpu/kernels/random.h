#pragma once

#include <atomic>
#include <cstdint>

#include "platform/runtime/kernel.h"

namespace weir::cpu {

// The output of SplitMix64 at this position of the stream that starts at `state`.
inline uint64_t Draw(uint64_t state, int64_t position) {
  uint64_t word = state + (static_cast<uint64_t>(position) + 1) * 0x9e3779b97f4a7c15;
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
  word = (word ^ word >> 27) * 0x94d049bb133111eb;
  return word ^ word >> 31;
}

// Fills its output with f64 from 0 up to 1. Each run continues the stream.
class RandomUniform final : public Kernel {
 public:
  static constexpr char kName[] = "random_uniform";
  struct Params {
    int64_t count;
    // If not, the system supplies a seed.
    bool is_seeded;
    int64_t seed;
  };

  explicit RandomUniform(const Params& params);
  void Run(const KernelArgs& args) const override;

 private:
  int64_t count_;
  uint64_t stream_;
  mutable std::atomic<int64_t> drawn_ = 0;
};

}  // namespace weir::cpu
