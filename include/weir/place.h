#pragma once

#include <string>
#include <string_view>

namespace weir {

// Where an Executor computes.
struct Place {
  enum class Kind { kCpu, kCuda };
  Kind kind = Kind::kCpu;
  int device = 0;

  friend bool operator==(const Place&, const Place&) = default;
};

inline Place CPUPlace() { return {}; }

// "cpu", "cuda" or "cuda:N".
Place ParsePlace(std::string_view text);
std::string ToString(const Place& place);

}  // namespace weir
