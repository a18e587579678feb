#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir {

// "1 step", "2 steps".
inline std::string Counted(int64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

}  // namespace weir
