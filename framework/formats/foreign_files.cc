#include "framework/formats/foreign_files.h"

#include <array>

#include "platform/fail.h"

namespace weir {
namespace {

using std::string_view_literals::operator""sv;

struct ForeignFormat {
  std::string_view magic;
  std::string_view advice;
  size_t offset = 0;
};

constexpr std::string_view kPickle =
    "is a Python pickle, as the checkpoints of PyTorch and Paddle are. Export the model with "
    "torch.onnx.export or paddle.jit.save";

constexpr std::array<ForeignFormat, 11> kForeignFormats = {{
    {"PK\x03\x04",
     "is a zip archive, as PyTorch's checkpoints are. Export it with torch.onnx.export"},
    {"\x80\x02", kPickle},
    {"\x80\x03", kPickle},
    {"\x80\x04", kPickle},
    {"\x80\x05", kPickle},
    {"\x1f\x8b", "is compressed with gzip. Unpack it"},
    {"<!", "is a web page, perhaps from a failed download. Download it again"},
    {"\x89HDF", "is an HDF5 file, as Keras writes. Export the model to ONNX"},
    {"GGUF", "is in llama.cpp's GGUF format. Use an ONNX export of the model"},
    // Without the zeros, these would also match the name of an ONNX file's producer.
    {"\0\0TFL3"sv, "is a TensorFlow Lite model. Convert it to ONNX", 2},
    {"\0\0ORTM"sv, "is in ONNX Runtime's own format. Use the .onnx file that it was made from", 2},
}};

bool Holds(const ByteSource& source, std::string_view magic, size_t offset = 0) {
  return source.size() >= offset + magic.size() && source.Read(offset, magic.size()) == magic;
}

// It starts with the length of its header, whose low bytes may look like any short magic.
bool IsSafetensors(const ByteSource& source) { return Holds(source, "\0\0\0\0{"sv, 4); }

}  // namespace

void RefuseLfsPointer(const ByteSource& source) {
  if (!Holds(source, "version https://git-lfs")) return;
  Fail("{} is a Git LFS pointer, not the file itself. Run `git lfs pull`.", source.label());
}

void RefuseForeignData(const ByteSource& source) {
  RefuseLfsPointer(source);
  if (IsSafetensors(source)) return;
  for (const auto& [magic, advice, offset] : kForeignFormats) {
    if (Holds(source, magic, offset)) Fail("{} {}.", source.label(), advice);
  }
}

void RefuseForeignModel(const ByteSource& source) {
  RefuseForeignData(source);
  if (IsSafetensors(source)) {
    Fail("{} holds only weights, as safetensors. Give the program's path.", source.label());
  }
  if (Holds(source, "\x93NUMPY")) {
    Fail("{} is a NumPy array, not a model. Give it as an input.", source.label());
  }
}

}  // namespace weir
