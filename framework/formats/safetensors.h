#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "framework/formats/bytes.h"
#include "weir/tensor.h"

namespace weir {

using NamedTensors = std::map<std::string, Tensor>;
// The header's free text, in UTF-8.
using SafetensorsMetadata = std::map<std::string, std::string>;

// Checks every offset and size now, but leaves the large tensors of a file to be read when they
// are needed. They are not mapped: a mapping stays resident beside the packed copy of the weights,
// and turns a truncated file into SIGBUS.
NamedTensors ReadSafetensors(const ByteSource& source, SafetensorsMetadata* metadata = nullptr);

// Hands the file to `sink` in pieces, with one deferred tensor in memory at a time. Equal tensors
// give equal bytes.
void SerializeSafetensors(const NamedTensors& tensors,
                          const std::function<void(std::string_view)>& sink,
                          const SafetensorsMetadata& metadata = {});

// Writes atomically.
void WriteSafetensors(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace weir
