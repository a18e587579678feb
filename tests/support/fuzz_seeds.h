#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>

namespace weir {

// In a fuzzer's input, what follows this is the model's second file.
inline constexpr std::string_view kWeightsMark = "\n@weights@\n";

// If WEIR_FUZZ_SEEDS names a folder, leaves a model there for `./dev fuzz` to start from. So the
// fuzzers learn of each op with its first test.
inline void KeepAsSeed(std::string_view target, std::string_view model,
                       std::string_view weights = {}) {
  constexpr size_t kMaxBytes = 8 << 10;
  const char* seeds = std::getenv("WEIR_FUZZ_SEEDS");
  if (seeds == nullptr || model.size() + weights.size() > kMaxBytes) return;
  std::string bytes(model);
  if (!weights.empty()) bytes.append(kWeightsMark).append(weights);
  const std::filesystem::path folder = std::filesystem::path(seeds) / target;
  std::filesystem::create_directories(folder);
  std::ofstream(folder / std::to_string(std::hash<std::string>()(bytes)), std::ios::binary)
      << bytes;
}

}  // namespace weir
