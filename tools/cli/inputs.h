#pragma once

#include <string>
#include <vector>

#include "tools/cli/commands.h"
#include "weir/model.h"

namespace weir::cli {

struct Input {
  std::string name;
  Tensor value;
  // The file or number that was given, or how the value was generated.
  std::string origin;
  bool generated = false;
};

// Reads what --input gives, and generates the other inputs that the fetches need. Conversions and
// generated inputs are noted on standard error, if it `takes_notes`.
std::vector<Input> CollectInputs(const Model& model, const Options& options,
                                 bool takes_notes = true);

// What --input and --labels give for training, as it is stored. A .npy file is left unread.
Dataset CollectDataset(const Model& model, const Options& options);

}  // namespace weir::cli
