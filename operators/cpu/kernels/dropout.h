#pragma once

#include <cstdint>

#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

namespace weir::cpu {

// Adjacent elements that share one random word, from which each draws its own number.
struct DropoutBlock {
  uint64_t word;
  // An element stays if its number is at least this.
  uint32_t threshold;
  double scale;
  uint32_t count;
};

// Written for the compiler to vectorise in whichever instruction set its caller has. y may be x.
template <typename T>
[[gnu::always_inline]] inline void DropElements(const DropoutBlock& block, const T* x, T* y) {
  const auto low = static_cast<uint32_t>(block.word);
  const auto high = static_cast<uint32_t>(block.word >> 32);
  const auto scale = static_cast<T>(block.scale);
  const uint32_t threshold = block.threshold;
  const int64_t count = block.count;
  for (int64_t i = 0; i < count; ++i) {
    // MurmurHash3's finaliser, with the other half of the word mixed in on the way.
    uint32_t number = low + static_cast<uint32_t>(i) * 0x9e3779b9U;
    number = ((number ^ number >> 16) * 0x85ebca6bU) ^ high;
    number = (number ^ number >> 13) * 0xc2b2ae35U;
    number ^= number >> 16;
    y[i] = x[i] * (number >= threshold ? scale : T{0});
  }
}

class Dropout final : public Kernel {
 public:
  static constexpr char kName[] = "dropout";
  struct Params {
    DType dtype;
    int64_t count;
    double ratio;
    int64_t seed;
    int threads;
  };

  explicit Dropout(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

}  // namespace weir::cpu
