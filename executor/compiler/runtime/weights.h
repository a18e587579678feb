#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "executor/compiler/runtime/spec.h"
#include "platform/runtime/buffer.h"

namespace weir::compiled {

// A model's constants, as they are stored and as its kernels want them.
//
// The weights file suits any processor. Packing depends on the width of its vectors, so it is done
// at start-up, unless the file with ".packed" added to the name holds just that packing.
class Weights {
 public:
  // An empty path stands for the embedded weights, or else NAME.weights beside the running program.
  Weights(const ModelSpec& spec, std::filesystem::path path, std::span<const Setup> setups);

  const std::byte* constants() const { return constants_; }
  // For each of a setup's weights.
  const void* const* pointers(size_t setup) const { return pointers_[setup].data(); }

  void SavePacked() const;

 private:
  // One constant in one packing.
  struct Piece {
    const Kernel* kernel;
    WeightUse use;
    size_t offset;
  };

  void MapConstants();
  bool MapPacked(const std::string& start);
  void Pack(const std::string& start, std::span<const Piece> pieces);
  std::filesystem::path PackedPath() const { return path_.string() + ".packed"; }

  const ModelSpec& spec_;
  // Empty if the weights are embedded.
  std::filesystem::path path_;
  const std::byte* constants_ = nullptr;
  const std::byte* packed_ = nullptr;
  size_t packed_bytes_ = 0;
  // These own what the two above point to.
  std::shared_ptr<void> constants_mapping_;
  std::shared_ptr<void> packed_mapping_;
  Buffer packed_buffer_;
  std::vector<std::vector<const void*>> pointers_;
};

}  // namespace weir::compiled
