#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "weir/tensor.h"

namespace weir {

// Reads NumPy's format, of any version, order and byte order. Every Error names the file.
Tensor ReadNpy(const std::filesystem::path& path);

// Writes atomically. NumPy has no bf16, so that is written as f32.
void WriteNpy(const std::filesystem::path& path, const Tensor& tensor);

// Reads what numpy.savez and numpy.savez_compressed write. The keys have no ".npy".
std::map<std::string, Tensor> ReadNpz(const std::filesystem::path& path);

}  // namespace weir
