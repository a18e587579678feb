#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "framework/formats/safetensors.h"

namespace weir {

// The safetensors file that is saved beside a program.
//
// Two files cannot be replaced in one step. So the weights get a name of their own, made from
// their checksum, such as "m.weir.3fa9c2d1.safetensors"; replacing the program, which names them,
// is then the one step that switches from the old pair to the new.

struct SavedWeights {
  std::filesystem::path path;
  // False if a file with exactly these bytes was there already.
  bool is_new = false;
};

// Never replaces a file.
SavedWeights SaveWeightsBeside(const std::filesystem::path& program, const NamedTensors& tensors);

// The files that SaveWeightsBeside made for this path and that the program now there names.
std::vector<std::filesystem::path> SavedWeightsOf(const std::filesystem::path& program);

// Keeps a file that was changed since it was saved, or that a program in its folder names, as a
// copy of the earlier program does. Never throws an Error: at worst the file stays.
void RemoveWeightsIfUnused(const std::filesystem::path& weights,
                           const std::filesystem::path& program);

}  // namespace weir
