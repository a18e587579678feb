#include "operators/cpu/kernels/random.h"

#include <random>

namespace weir::cpu {
namespace {

int64_t SystemSeed() {
  std::random_device device;
  return std::uniform_int_distribution<int64_t>()(device);
}

}  // namespace

RandomUniform::RandomUniform(const Params& params)
    : count_(params.count), stream_(Draw(0, params.is_seeded ? params.seed : SystemSeed())) {}

void RandomUniform::Run(const KernelArgs& args) const {
  const int64_t first = drawn_.fetch_add(count_, std::memory_order_relaxed);
  for (int64_t i = 0; i < count_; ++i) {
    args.output<double>()[i] = static_cast<double>(Draw(stream_, first + i) >> 11) * 0x1p-53;
  }
}

}  // namespace weir::cpu
