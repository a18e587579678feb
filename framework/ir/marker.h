#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "weir/op.h"

namespace weir {

// The parts of a training step. Markers bound the first two, and the last is what follows them.
enum class Phase : uint8_t { kForward, kBackward, kOptimize };

inline constexpr std::array<std::string_view, 3> kPhaseNames = {"forward", "backward", "optimize"};

constexpr std::string_view NameOf(Phase phase) { return kPhaseNames[static_cast<size_t>(phase)]; }

constexpr bool IsBackward(OpRole role) {
  return role == OpRole::kBackward || role == OpRole::kLossBackward;
}

// What a `marker` op says.
struct Marker {
  Phase phase = Phase::kForward;
  bool begins = true;
};

// Throws if an attribute has a wrong value.
Marker MarkerOf(const Op& op);

}  // namespace weir
