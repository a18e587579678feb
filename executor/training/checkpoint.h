#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "executor/training/run_identity.h"
#include "framework/formats/safetensors.h"
#include "platform/atomic_file.h"
#include "platform/folder_lock.h"

namespace weir {

// How far a run has come. With the seed, it is also the whole random state.
struct Position {
  int64_t step = 0;
  // Sums over the current epoch so far.
  double epoch_loss = 0;
  int64_t epoch_examples = 0;
};

// The one checkpoint of a run, in the format of docs/formats.md.
class Checkpoint {
 public:
  Checkpoint(const std::filesystem::path& folder, RunIdentity identity);

  // Takes the folder for this run, and makes sure that it can write there. Throws if another run
  // has it, or has written there since this one last had it.
  [[nodiscard]] std::unique_ptr<FolderLock> Lock();

  const std::filesystem::path& path() const { return path_; }
  bool exists() const;

  // Fills the tensors of `state` in place. Throws if the file is damaged or from another run.
  Position Restore(const NamedTensors& state) const;
  // Writes a checkpoint beside the earlier one, which stays whole until Commit replaces it.
  void Stage(const NamedTensors& state, const Position& position);
  // Both do nothing if none is staged.
  void Commit();
  void Discard() { staged_.reset(); }

 private:
  void RequireSameRun(const SafetensorsMetadata& metadata) const;

  std::filesystem::path path_;
  RunIdentity identity_;
  // Of the file in the folder, as this run found or left it. Unset until the first Lock.
  std::optional<std::string> checksum_;
  std::unique_ptr<AtomicFile> staged_;
  std::string staged_checksum_;
};

// Where the checkpoint lies in its folder.
std::filesystem::path CheckpointPath(const std::filesystem::path& folder);

// The number of steps over which the rate decays, if the folder's checkpoint is at this step and
// its rate does decay.
std::optional<int64_t> ScheduleAtStep(const std::filesystem::path& folder, int64_t step);

}  // namespace weir
