#include "executor/training/checkpoint.h"

#include <cstring>
#include <system_error>
#include <utility>

#include "framework/storage.h"
#include "platform/fail.h"
#include "platform/parse_number.h"
#include "platform/strings.h"

namespace weir {
namespace {

constexpr char kFormat[] = "weir-checkpoint";
constexpr int64_t kVersion = 1;
constexpr char kSettingPrefix[] = "run: ";

[[noreturn]] void FailDamaged(const std::filesystem::path& path, std::string_view cause) {
  Fail("the checkpoint {} is damaged: {}. Restore it from a copy, or delete it to start again.",
       Quoted(path.string()), cause);
}

std::string TextAt(const SafetensorsMetadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  return found == metadata.end() ? "" : found->second;
}

template <typename Number>
Number NumberAt(const SafetensorsMetadata& metadata, const std::string& key,
                const std::filesystem::path& path) {
  const std::optional<Number> number = ParseNumber<Number>(TextAt(metadata, key));
  if (!number || *number < 0) FailDamaged(path, fmt::format("it has no valid {}", Quoted(key)));
  return *number;
}

// Restore says what is wrong with a file that is there.
SafetensorsMetadata MetadataOrNone(const std::filesystem::path& path) {
  SafetensorsMetadata metadata;
  try {
    ReadSafetensors(ByteSource(path), &metadata);
  } catch (const Error&) {
    return {};
  }
  return metadata;
}

// Reads a piece at a time, so that the state is never in memory twice.
void CopyInto(const Tensor& saved, Tensor target) {
  auto* to = static_cast<char*>(target.mutable_data());
  Storage::PeekInPieces(saved, 1, [&](size_t offset, size_t bytes, const void* piece) {
    std::memcpy(to + offset, piece, bytes);
  });
}

}  // namespace

std::filesystem::path CheckpointPath(const std::filesystem::path& folder) {
  return folder / "checkpoint.safetensors";
}

std::optional<int64_t> ScheduleAtStep(const std::filesystem::path& folder, int64_t step) {
  const SafetensorsMetadata metadata = MetadataOrNone(CheckpointPath(folder));
  if (ParseNumber<int64_t>(TextAt(metadata, "step")) != step) return std::nullopt;
  const std::optional<int64_t> steps =
      ParseNumber<int64_t>(TextAt(metadata, std::string(kSettingPrefix) + kScheduleSetting));
  return steps > 0 ? steps : std::nullopt;
}

Checkpoint::Checkpoint(const std::filesystem::path& folder, RunIdentity identity)
    : identity_(std::move(identity)) {
  // The process may change its working folder during the run.
  std::error_code error;
  path_ = std::filesystem::absolute(CheckpointPath(folder), error);
  if (error)
    Fail("cannot find {}: {}. Give a full path.", Quoted(folder.string()), error.message());
}

std::unique_ptr<FolderLock> Checkpoint::Lock() {
  auto lock = std::make_unique<FolderLock>(path_.parent_path());
  const std::string found = TextAt(MetadataOrNone(path_), "checksum");
  if (checksum_ && !found.empty() && found != *checksum_) {
    Fail("another run has written {} meanwhile. Make a new Trainer that resumes from it.",
         Quoted(path_.string()));
  }
  checksum_ = found;
  RemoveAbandonedTemporaries(path_);
  const AtomicFile trial(path_);
  return lock;
}

bool Checkpoint::exists() const {
  std::error_code ignored;
  return std::filesystem::exists(path_, ignored);
}

Position Checkpoint::Restore(const NamedTensors& state) const {
  const ByteSource source(path_);
  SafetensorsMetadata metadata;
  NamedTensors saved;
  try {
    saved = ReadSafetensors(source, &metadata);
  } catch (const Error&) {
    FailDamaged(path_, "it is cut short, or its header cannot be read");
  }
  if (TextAt(metadata, "format") != kFormat) FailDamaged(path_, "it is not marked as a checkpoint");
  if (const auto version = NumberAt<int64_t>(metadata, "version", path_); version != kVersion) {
    Fail("the checkpoint {} has format version {}, but this Weir reads {}. Use a later Weir.",
         source.label(), version, kVersion);
  }
  const std::string checksum = TextAt(metadata, "checksum");
  metadata.erase("checksum");
  if (checksum != Checksum(metadata, saved)) FailDamaged(path_, "its checksum does not match");
  RequireSameRun(metadata);

  for (const auto& [name, tensor] : state) {
    const auto found = saved.find(name);
    if (found == saved.end() || ToString(found->second) != ToString(tensor)) {
      FailDamaged(path_, fmt::format("it lacks {} {}", Quoted(name), ToString(tensor)));
    }
    CopyInto(found->second, tensor);
  }
  return {.step = NumberAt<int64_t>(metadata, "step", path_),
          .epoch_loss = NumberAt<double>(metadata, "epoch_loss", path_),
          .epoch_examples = NumberAt<int64_t>(metadata, "epoch_examples", path_)};
}

void Checkpoint::RequireSameRun(const SafetensorsMetadata& metadata) const {
  for (const auto& [name, value] : identity_) {
    const std::string saved = TextAt(metadata, kSettingPrefix + name);
    if (saved == Printable(value)) continue;
    Fail(
        "the checkpoint {} is from another run: its {} is {}, but this run's is {}. Resume with "
        "the same model, data and options, or start again in another folder.",
        Quoted(path_.string()), name, saved, Printable(value));
  }
}

void Checkpoint::Stage(const NamedTensors& state, const Position& position) {
  Discard();
  SafetensorsMetadata metadata = {{"format", kFormat},
                                  {"version", fmt::to_string(kVersion)},
                                  {"step", fmt::to_string(position.step)},
                                  {"epoch_loss", fmt::to_string(position.epoch_loss)},
                                  {"epoch_examples", fmt::to_string(position.epoch_examples)}};
  for (const auto& [name, value] : identity_) metadata[kSettingPrefix + name] = Printable(value);
  staged_checksum_ = Checksum(metadata, state);
  metadata["checksum"] = staged_checksum_;
  auto file = std::make_unique<AtomicFile>(path_);
  SerializeSafetensors(state, [&](std::string_view piece) { file->Write(piece); }, metadata);
  staged_ = std::move(file);
}

void Checkpoint::Commit() {
  const std::unique_ptr<AtomicFile> file = std::move(staged_);
  if (file == nullptr) return;
  file->Commit();
  checksum_ = staged_checksum_;
}

}  // namespace weir
