#include "operators/cpu/kernels/dropout.h"

#include "operators/cpu/kernels/random.h"
#include "operators/cpu/kernels/simd.h"
#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

constexpr int64_t kBlockElements = 1024;

}  // namespace

void Dropout::Run(const KernelArgs& args) const {
  const uint64_t stream = Draw(Draw(0, params_.seed), *args.input<int64_t>(1));
  const auto threshold = static_cast<uint32_t>(std::min(params_.ratio * 0x1p32, 0x1p32 - 1));
  const double scale = params_.ratio < 1 ? 1 / (1 - params_.ratio) : 0;
  const auto drop_blocks = [&](int64_t first, int64_t last, int /*thread*/) {
    for (int64_t index = first; index < last; ++index) {
      const int64_t begin = index * kBlockElements;
      const auto count = static_cast<uint32_t>(std::min(kBlockElements, params_.count - begin));
      const DropoutBlock block{Draw(stream, index), threshold, scale, count};
      if (params_.dtype == DType::kF32) {
        Simd().dropout(block, args.input<float>(0) + begin, args.output<float>() + begin);
      } else {
        DropElements(block, args.input<double>(0) + begin, args.output<double>() + begin);
      }
    }
  };
  ParallelFor(CeilDiv(params_.count, kBlockElements), ThreadsFor(params_.count, params_.threads),
              drop_blocks);
}

}  // namespace weir::cpu
