#include "framework/formats/npy.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "framework/formats/bytes.h"
#include "framework/formats/foreign_files.h"
#include "framework/formats/npy_elements.h"
#include "framework/formats/zip.h"
#include "platform/atomic_file.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

constexpr size_t kLengthOffset = kNpyMagic.size() + 2;

void RequireMagic(const ByteSource& source) {
  const std::string head = source.Head(kNpyMagic.size());
  if (kNpyMagic.starts_with(head)) return;
  if (head.starts_with("PK")) {
    Fail("{} is a zip archive, not a .npy file. If numpy.savez wrote it, name it .npz.",
         source.label());
  }
  RefuseLfsPointer(source);
  Fail("{} is not a .npy file. Write the array with numpy.save.", source.label());
}

// Also returns where the elements start.
std::pair<NpyHeader, size_t> ReadHeader(const ByteSource& source) {
  RequireMagic(source);
  const int version = LittleEndianAt<uint8_t>(source.Read(kNpyMagic.size(), 2), 0);
  if (version < 1 || version > 3) {
    Fail("{} has .npy version {}, but Weir reads 1 to 3. Save it again with numpy.save.",
         source.label(), version);
  }
  const size_t length_bytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  source.Read(kLengthOffset, length_bytes, &length);
  const std::string text = source.Read(kLengthOffset + length_bytes, length);
  NpyHeader header;
  try {
    header = ParseNpyHeader(text);
  } catch (const Error& error) {
    Fail("{}: {}", source.label(), error.what());
  }

  const size_t offset = kLengthOffset + length_bytes + length;
  // Checked before allocating, since the header may claim any size.
  source.Require(offset, static_cast<size_t>(header.shape.element_count()) * SizeOf(header.dtype));
  return {header, offset};
}

// `tensor` holds the bytes as the file does.
Tensor Decode(const NpyHeader& header, Tensor tensor) {
  DecodeNpyElements({header.dtype, header.big_endian, header.fortran_order, tensor.shape()},
                    tensor.mutable_data());
  return tensor;
}

Tensor ReadArray(const ByteSource& source) {
  const auto [header, offset] = ReadHeader(source);
  Tensor tensor = Tensor::Uninitialized(header.dtype, header.shape);
  source.Read(offset, tensor.bytes(), tensor.mutable_data());
  return Decode(header, tensor);
}

Tensor WidenToF32(const Tensor& tensor) {
  Tensor wide = Tensor::Uninitialized(DType::kF32, tensor.shape());
  std::ranges::transform(tensor.values<BFloat16>(), wide.mutable_values<float>().begin(),
                         [](BFloat16 value) { return static_cast<float>(value); });
  return wide;
}

}  // namespace

Tensor ReadNpy(const std::filesystem::path& path) { return ReadArray(ByteSource(path)); }

MappedNpy::MappedNpy(const std::filesystem::path& path) {
  const auto file = std::make_shared<const InputFile>(path);
  std::tie(header_, offset_) = ReadHeader(ByteSource(file));
  file_.emplace(file);
}

Tensor MappedNpy::ReadRows(std::span<const int64_t> rows) const {
  Shape shape = header_.shape.rank() == 0 ? Shape{1} : header_.shape;
  const int64_t row_count = std::exchange(shape[0], std::ssize(rows));
  Tensor stored = Tensor::Uninitialized(dtype(), shape);
  if (stored.size() == 0) return stored;
  // In Fortran order a row has one element in each of many columns; in C order it is one stretch.
  const int64_t columns = header_.fortran_order ? stored.size() / std::ssize(rows) : 1;
  const size_t bytes = stored.bytes() / rows.size() / columns;
  file_->Access([&](std::string_view file) {
    auto* to = static_cast<char*>(stored.mutable_data());
    for (int64_t column = 0; column < columns; ++column) {
      const char* from = file.data() + offset_ + column * row_count * bytes;
      for (const int64_t row : rows) to = std::copy_n(from + row * bytes, bytes, to);
    }
  });
  return Decode(header_, stored);
}

void WriteNpy(const std::filesystem::path& path, const Tensor& tensor) {
  if (!tensor.defined()) {
    Fail("cannot write an absent tensor to {}. Give a tensor with a value.", Quoted(path.string()));
  }
  const Tensor stored = tensor.dtype() == DType::kBF16 ? WidenToF32(tensor) : tensor;
  AtomicFile file(path);
  file.Write(NpyPreamble(stored.dtype(), stored.shape()));
  file.Write(BytesOf(stored));
  file.Commit();
}

std::map<std::string, Tensor> ReadNpz(const std::filesystem::path& path) {
  constexpr std::string_view kSuffix = ".npy";
  const ByteSource archive(path);
  RefuseLfsPointer(archive);
  if (archive.Head(kNpyMagic.size()) == kNpyMagic) {
    Fail("{} holds a single array, not an archive. Name it .npy.", archive.label());
  }
  const std::vector<ZipEntry> entries = ListZip(archive);
  std::map<std::string, Tensor> arrays;
  for (const ZipEntry& entry : entries) {
    // An archive that was packed again by hand may hold notes, and macOS's shadow of each file.
    if (!entry.name.ends_with(kSuffix) || entry.name.starts_with("__MACOSX/")) continue;
    const std::string bytes = ExtractZipEntry(archive, entry);
    const std::string name = entry.name.substr(0, entry.name.size() - kSuffix.size());
    arrays[name] = ReadArray({bytes, fmt::format("array {} of {}", Quoted(name), archive.label())});
  }
  if (arrays.empty() && !entries.empty()) {
    const auto is_pickle = [](const ZipEntry& entry) { return entry.name.ends_with("data.pkl"); };
    Fail("{} is a zip archive {}. Write the arrays with numpy.savez.", archive.label(),
         std::ranges::any_of(entries, is_pickle) ? "with a PyTorch pickle" : "without .npy files");
  }
  return arrays;
}

}  // namespace weir
