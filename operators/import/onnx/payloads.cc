#include "operators/import/onnx/payloads.h"

#include <algorithm>
#include <filesystem>

#include "framework/formats/foreign_files.h"
#include "platform/fail.h"
#include "platform/parse_number.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

size_t BytesOf(DType dtype, const Shape& shape) {
  return static_cast<size_t>(shape.element_count()) * SizeOf(dtype);
}

Tensor ReadTensor(const ByteSource& source, DType dtype, const Shape& shape, ByteRange range) {
  if (range.size != BytesOf(dtype, shape)) {
    Fail("it has {} bytes, but {}{} takes {}. Export the model again.", range.size, ToString(dtype),
         ToString(shape), BytesOf(dtype, shape));
  }
  return source.ReadTensor(range.offset, dtype, shape);
}

size_t ByteCount(const std::map<std::string, std::string>& entries, const std::string& key,
                 size_t fallback) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return fallback;
  const std::string& text = entry->second;
  const std::optional<size_t> count = ParseNumber<size_t>(text);
  if (!count) {
    Fail("its external {} is {}, which is no count of bytes. Export the model again.", key,
         Quoted(text));
  }
  return *count;
}

bool LiesIn(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

// Whether the data file is still with the model once all links are followed.
bool StaysWith(const std::filesystem::path& model, const std::filesystem::path& data) {
  std::error_code ignored;
  const auto resolved = [&](const std::filesystem::path& path) {
    return std::filesystem::canonical(path, ignored);
  };
  const std::filesystem::path target = resolved(data);
  const std::filesystem::path folder = resolved(model.parent_path() / ".");
  if (LiesIn(target, folder) || LiesIn(target, resolved(model).parent_path())) return true;
  // Hugging Face's cache links REPO/snapshots/... into REPO/blobs, or on into blobs beside REPO.
  for (std::filesystem::path up = folder; up.has_relative_path(); up = up.parent_path()) {
    const std::filesystem::path repository = up.parent_path();
    if (up.filename() == "snapshots" && (LiesIn(target, repository / "blobs") ||
                                         LiesIn(target, repository.parent_path() / "blobs"))) {
      return true;
    }
  }
  return false;
}

}  // namespace

Tensor Payloads::Embedded(DType dtype, const Shape& shape, ByteRange range) const {
  return ReadTensor(model_, dtype, shape, range);
}

Tensor Payloads::External(DType dtype, const Shape& shape,
                          const std::map<std::string, std::string>& entries) {
  const auto location = entries.find("location");
  if (location == entries.end() || location->second.empty()) {
    Fail("its data is external, but no file is named. Export the model again.");
  }
  const ByteSource data = DataFile(location->second);
  const ByteRange range = {ByteCount(entries, "offset", 0),
                           ByteCount(entries, "length", BytesOf(dtype, shape))};
  if (range.offset > data.size() || range.size > data.size() - range.offset) {
    Fail("{} is truncated: it has {} bytes, but {} are needed at offset {}. Copy it again.",
         Quoted(data.file()->path().string()), data.size(), range.size, range.offset);
  }
  return ReadTensor(data, dtype, shape, range);
}

std::set<std::filesystem::path> Payloads::DataFiles() const {
  std::set<std::filesystem::path> paths;
  for (const auto& [location, file] : data_files_) {
    paths.insert(model_.file()->path().parent_path() / location);
  }
  return paths;
}

ByteSource Payloads::DataFile(const std::string& location) {
  if (auto open = data_files_[location].lock()) return ByteSource(std::move(open));
  if (model_.file() == nullptr) {
    Fail("its data is in the external file {}. Load the model from its path, not from memory.",
         Quoted(location));
  }
  // The model's path is not resolved: in Hugging Face's cache both files are links into another
  // folder, where they have other names.
  const std::filesystem::path name = std::filesystem::path(location).lexically_normal();
  if (name.has_root_path() || *name.begin() == ".." || location.find('\0') != std::string::npos) {
    Fail(
        "its data file {} is outside the model's folder. Save the model again with the data "
        "beside it.",
        Quoted(location));
  }
  const std::filesystem::path path = model_.file()->path().parent_path() / name;
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) {
    Fail("its data file {} is missing. Copy it along with the model.", Quoted(path.string()));
  }
  const auto file = std::make_shared<const InputFile>(path);
  if (!StaysWith(model_.file()->path(), path)) {
    Fail(
        "its data file {} is a link that leads outside the model's folder. Put the file itself "
        "beside the model.",
        Quoted(path.string()));
  }
  RefuseLfsPointer(ByteSource(file));
  data_files_[location] = file;
  return ByteSource(file);
}

}  // namespace weir::onnx_import
