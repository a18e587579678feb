#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "weir/program.h"
#include "weir/scope.h"

namespace weir {

// A Program and the Scope of its weights.
struct Model {
  Program program;
  Scope scope;
};

// Reads and verifies ONNX, a Paddle inference model (`.pdmodel` or `.json`), `.weir` text or Weir's
// protobuf, from a file or from a folder that holds one model. Large weights are read when first
// needed, so the files may be deleted or replaced by a rename while the model is in use, but not
// rewritten in place.
Model Load(const std::filesystem::path& path);

// The same from memory, which is copied. `weights` is the safetensors file of a Weir program, or
// the `.pdiparams` file of a Paddle program.
Model LoadFromBytes(std::span<const std::byte> model, std::span<const std::byte> weights = {});

// Writes text if the path ends in `.weir` and Weir's protobuf if it ends in `.weirpb`, with the
// weights in a safetensors file beside it. A failure leaves any earlier model at the path whole.
void Save(const Model& model, const std::filesystem::path& path);

}  // namespace weir
