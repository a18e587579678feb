#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "weir/model.h"

namespace weir {

// Weir's own model files: a program, as text or protobuf, and a safetensors file of its weights.

// Checks a program against the ops, which the formats do not know.
using Verifier = std::function<void(const Program&)>;

enum class WeirFormat { kText, kProtobuf };

// Takes the first 4096 bytes of a file, or all of a shorter one. Text is known by its version
// line, so a `.weir` file that is not detected is best read as text anyway, for the message.
std::optional<WeirFormat> DetectWeirFormat(std::string_view first_bytes);

// Every Error names the file, and in text the line and column too.
Model ReadWeirModel(const std::filesystem::path& path, WeirFormat format, const Verifier& verify);
// `weights` holds a safetensors file, or nothing. Both are copied.
Model ReadWeirModel(std::string_view bytes, std::string_view weights, WeirFormat format,
                    const Verifier& verify);

// The extension, `.weir` or `.weirpb`, chooses the format. A failure or a crash at any point
// leaves the earlier model at the path whole.
void WriteWeirModel(const Model& model, const std::filesystem::path& path);

}  // namespace weir
