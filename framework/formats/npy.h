#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "framework/formats/npy_header.h"
#include "platform/mapped_file.h"
#include "weir/tensor.h"

namespace weir {

// Reads NumPy's format, of any version, order and byte order. Every Error names the file.
Tensor ReadNpy(const std::filesystem::path& path);

// A .npy file that is mapped, and read a few rows at a time.
class MappedNpy {
 public:
  explicit MappedNpy(const std::filesystem::path& path);

  DType dtype() const { return header_.dtype; }
  const Shape& shape() const { return header_.shape; }
  // Stacks the slices at these indices of the first axis, which must exist. A scalar is one row.
  Tensor ReadRows(std::span<const int64_t> rows) const;

 private:
  NpyHeader header_;
  size_t offset_ = 0;
  std::optional<MappedFile> file_;
};

// Writes atomically. NumPy has no bf16, so that is written as f32.
void WriteNpy(const std::filesystem::path& path, const Tensor& tensor);

// Reads what numpy.savez and numpy.savez_compressed write. The keys have no ".npy".
std::map<std::string, Tensor> ReadNpz(const std::filesystem::path& path);

}  // namespace weir
