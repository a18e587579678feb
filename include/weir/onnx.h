#pragma once

#include <filesystem>

#include "weir/model.h"

namespace weir {

// Writes the ONNX model at `source` to `path`, with the weights of `trained`. That model must have
// been loaded from `source`, and may have been through a Trainer. All else stays as in the source.
//
// The result is one file, unless it exceeds ONNX's 2 GiB. `path` may be `source`, and no other file
// is changed. A failure leaves any earlier file at `path` whole.
void SaveOnnx(const Model& trained, const std::filesystem::path& source,
              const std::filesystem::path& path);

// Throws if the model does not match the source, or if `path` cannot be written. Reads no large
// weight and leaves no file, so it can be called before training.
void CheckSaveOnnx(const Model& model, const std::filesystem::path& source,
                   const std::filesystem::path& path);

}  // namespace weir
