#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weir {

// The most memory that this process has had resident. Nothing if the system does not tell.
std::optional<int64_t> PeakMemoryBytes();

std::string CpuModel();

}  // namespace weir
