#include "platform/onednn/version.h"

#include <oneapi/dnnl/dnnl.h>

#include <array>

namespace weir::onednn {

InstructionSet EffectiveInstructionSet() {
#if defined(__x86_64__) || defined(_M_X64)
  // Each of oneDNN's values holds the bits of the sets that it extends.
  const auto has = [](dnnl_cpu_isa_t set) { return (dnnl_get_effective_cpu_isa() & set) == set; };
  if (has(dnnl_cpu_isa_avx512_core)) return InstructionSet::kAvx512;
  if (has(dnnl_cpu_isa_avx2)) return InstructionSet::kAvx2;
  if (has(dnnl_cpu_isa_avx)) return InstructionSet::kAvx;
  if (has(dnnl_cpu_isa_sse41)) return InstructionSet::kSse41;
#endif
  return InstructionSet::kOther;
}

std::string VersionText() {
  constexpr std::array kSuffixes = {"", ", using SSE4.1", ", using AVX", ", using AVX2",
                                    ", using AVX-512"};
  const dnnl_version_t& version = *dnnl_version();
  return "oneDNN " + std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
         std::to_string(version.patch) + kSuffixes[static_cast<size_t>(EffectiveInstructionSet())];
}

}  // namespace weir::onednn
