#include "operators/cpu/kernels/fill.h"

#include <algorithm>
#include <cstring>

#include "platform/runtime/visit_dtype.h"

namespace weir::cpu {

void Fill::Run(const KernelArgs& args) const {
  auto* to = args.output<uint8_t>();
  const size_t total = params_.pattern.size() * params_.repeats;
  // Most are zeros, as gradients start, and those need no reading back.
  if (std::ranges::all_of(params_.pattern, [](uint8_t byte) { return byte == 0; })) {
    std::fill_n(to, total, 0);
    return;
  }
  std::ranges::copy(params_.pattern, to);
  for (size_t filled = params_.pattern.size(); filled < total; filled *= 2) {
    std::memcpy(to + filled, to, std::min(filled, total - filled));
  }
}

void Range::Run(const KernelArgs& args) const {
  VisitDType(params_.dtype, [&]<typename T>() {
    if constexpr (!kIsHalf<T> && !std::is_same_v<T, bool>) {
      const T start = *args.input<T>(0);
      const T delta = *args.input<T>(2);
      for (int64_t i = 0; i < params_.count; ++i) {
        args.output<T>()[i] = static_cast<T>(start + static_cast<T>(i) * delta);
      }
    }
  });
}

}  // namespace weir::cpu
