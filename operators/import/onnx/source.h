#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include "platform/input_file.h"

namespace weir::onnx_import {

// Bytes that lie in a file or in the caller's memory.
class Source {
 public:
  explicit Source(std::shared_ptr<const InputFile> file) : file_(std::move(file)) {}
  explicit Source(std::string_view memory) : memory_(memory) {}

  // Null for memory.
  const InputFile* file() const { return file_.get(); }
  size_t size() const { return file_ ? file_->size() : memory_.size(); }

  // The range must lie within size().
  void Read(size_t offset, size_t bytes, void* destination) const {
    if (bytes == 0) return;
    if (file_) {
      file_->Read(offset, bytes, destination);
    } else {
      std::memcpy(destination, memory_.data() + offset, bytes);
    }
  }

 private:
  std::shared_ptr<const InputFile> file_;
  std::string_view memory_;
};

}  // namespace weir::onnx_import
