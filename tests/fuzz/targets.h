#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir::fuzz {

using Strings = std::vector<std::string>;

// One entry to Weir for bytes from outside.
struct Target {
  std::string name;
  // Returns if it accepts the bytes, and throws Error if it refuses them. All else is a finding.
  void (*run)(std::string_view bytes);
  // Inputs that it accepts.
  Strings (*seeds)();
  // Each family lists words that can stand in one place, such as op types.
  std::vector<Strings> families;
};

std::span<const Target> AllTargets();

Strings ArraySeeds();
Strings WeightsSeeds();
Strings TuningSeeds();
Strings WeirSeeds();
Strings OnnxSeeds();
Strings PaddleSeeds();

}  // namespace weir::fuzz
