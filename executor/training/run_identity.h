#pragma once

#include <string>
#include <vector>

#include "executor/training/ranks.h"
#include "executor/training/training_data.h"
#include "framework/formats/safetensors.h"
#include "weir/trainer.h"

namespace weir {

struct Setting {
  // In words, for messages. It is also a key of the checkpoint format, so it must not change.
  std::string name;
  std::string value;
};

// All that decides the result of a run, beyond rounding. A run continues only a checkpoint, and
// works only with ranks, of the same identity.
using RunIdentity = std::vector<Setting>;

inline constexpr char kScheduleSetting[] = "number of scheduled steps";

// `options.optimizer.total_steps` must be settled.
RunIdentity IdentifyRun(const Model& source, const TrainingData& data,
                        const TrainerOptions& options, const std::vector<ParameterUse>& parameters,
                        int ranks);

// Throws on all ranks, naming the first setting in which one differs from rank 0.
void RequireSameOnAllRanks(const RunIdentity& identity, const Ranks& ranks);

// Eight hexadecimal digits: the CRC-32 of all keys and values, then of all names and elements.
std::string Checksum(const SafetensorsMetadata& metadata, const NamedTensors& tensors);

}  // namespace weir
