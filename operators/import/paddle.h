#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/model.h"

namespace weir {

enum class PaddleFormat : uint8_t { kProtobuf, kJson };

std::optional<PaddleFormat> DetectPaddleFormat(std::string_view first_bytes);
// What a file of this name would hold, if it is Paddle's.
std::optional<PaddleFormat> PaddleFormatOfName(const std::filesystem::path& path);

// Reads and verifies a Paddle inference program, with the parameter files beside it. Large tensors
// stay in their files until they are needed.
Model ImportPaddle(const std::filesystem::path& path, PaddleFormat format);
// The same from memory, which is copied. `parameters` is a combined file.
Model ImportPaddle(std::string_view program, std::string_view parameters, PaddleFormat format);

// The op types that can be imported from either format, sorted.
std::vector<std::string> PaddleOpTypes();

}  // namespace weir
