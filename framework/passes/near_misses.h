#pragma once

#include <span>
#include <string>
#include <vector>

#include "framework/passes/rewrite.h"

namespace weir {

// Why a rewrite was not applied to ops that match its pattern.
struct Obstacle {
  enum Kind : uint8_t {
    // Nothing that a user could change, such as a match across two phases.
    kInherent,
    // Something outside the match reads `variable`.
    kReadOutside,
    // The op that writes `variable` is meant for another library than the anchor.
    kOtherLibrary,
    // The rewrite's own `require`.
    kCondition,
  };

  Kind kind = kInherent;
  std::string variable;
};

struct NearMiss {
  NearMiss(const Rewrite& missed, const Match& match, Obstacle cause);

  const Rewrite* rewrite;
  Obstacle obstacle;
  // What the matched ops write, the root first.
  std::vector<std::string> outputs;
  // That of the op which would have taken in the others; empty if all would have been replaced.
  std::string anchor;
};

// Fills Node::near_misses, but not where another rewrite has taken one of the ops since.
void NoteNearMisses(std::span<const NearMiss> misses, Graph& graph);

}  // namespace weir
