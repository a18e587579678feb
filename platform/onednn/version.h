#pragma once

#include <cstdint>
#include <string>

// Facts about the loaded oneDNN, for code that does without its large header.
namespace weir::onednn {

// The widest vectors that oneDNN uses here, which ONEDNN_MAX_CPU_ISA can lower.
enum class InstructionSet : uint8_t { kOther, kSse41, kAvx, kAvx2, kAvx512 };
InstructionSet EffectiveInstructionSet();

// "oneDNN 3.13.4, using AVX2".
std::string VersionText();

}  // namespace weir::onednn
