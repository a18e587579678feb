#include "operators/import/paddle/parameters.h"

#include <algorithm>

#include "framework/formats/foreign_files.h"
#include "operators/import/paddle/read.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUseOwnFile = "Use the parameters that were exported with this program.";
// Far more than the dtype and the sizes of any tensor take.
constexpr uint32_t kMaxTypeBytes = 1024;

class RecordReader {
 public:
  explicit RecordReader(const ByteSource& file) : file_(file) {}

  Tensor Next(const Variable& variable) {
    if (position_ == file_.size()) {
      Fail("{} ends before {}, so it is truncated or another model's. {}", file_.label(),
           Quoted(variable.name), kUseOwnFile);
    }
    const TensorType type = NextType();
    const std::optional<Shape> shape = type.shape();
    if (!shape) FailDamaged();
    if (type.dtype == DType::kUnknown || variable.type.dtype == DType::kUnknown) {
      Fail(
          "the parameter {} is of a type that Weir lacks. Export it as a dense tensor of real "
          "numbers.",
          Quoted(variable.name));
    }
    if (!Fits(type, variable.type)) {
      Fail("{} is declared {}, but is {} in {}. {}", Quoted(variable.name), ToString(variable.type),
           ToString(type), file_.label(), kUseOwnFile);
    }
    Tensor tensor = file_.ReadTensor(position_, type.dtype, *shape);
    position_ += tensor.bytes();
    return tensor;
  }

  void RequireEnd() const {
    if (position_ == file_.size()) return;
    Fail("{} has {} bytes more than the program's parameters take. {}", file_.label(),
         file_.size() - position_, kUseOwnFile);
  }

 private:
  static bool Fits(const TensorType& type, const TensorType& declared) {
    const auto agrees = [](const Dim& size, const Dim& dim) {
      return size == dim || !dim.is_number();
    };
    return type.dtype == declared.dtype && type.dims && declared.dims &&
           std::ranges::equal(*type.dims, *declared.dims, agrees);
  }

  TensorType NextType() {
    if (Number<uint32_t>() != 0) FailDamaged();
    // The offsets of sequences mean nothing to the ops that are imported.
    for (auto levels = Number<uint64_t>(); levels > 0; --levels) Skip(Number<uint64_t>());
    if (Number<uint32_t>() != 0) FailDamaged();
    const auto bytes = Number<uint32_t>();
    if (bytes > kMaxTypeBytes) FailDamaged();
    return ReadRecordType(file_.Read(Skip(bytes), bytes));
  }

  // Returns where the skipped bytes start.
  uint64_t Skip(uint64_t bytes) {
    file_.Require(position_, bytes);
    position_ += bytes;
    return position_ - bytes;
  }

  template <typename T>
  T Number() {
    return LittleEndianAt<T>(file_.Read(Skip(sizeof(T)), sizeof(T)), 0);
  }

  [[noreturn]] void FailDamaged() const {
    RefuseForeignData(file_);
    Fail("{} is damaged before byte {}, or is no parameter file. {}", file_.label(), position_,
         kUseOwnFile);
  }

  const ByteSource& file_;
  uint64_t position_ = 0;
};

bool IsFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

// Only the name is checked, so that links into Hugging Face's cache work.
bool StaysInFolder(const std::string& name) {
  const fs::path path = fs::path(name).lexically_normal();
  return !path.empty() && !path.has_root_path() && *path.begin() != ".." &&
         name.find('\0') == std::string::npos;
}

}  // namespace

std::vector<Tensor> ReadParameters(const ByteSource& file, const std::vector<Variable>& stored) {
  RecordReader reader(file);
  std::vector<Tensor> tensors;
  tensors.reserve(stored.size());
  for (const Variable& variable : stored) tensors.push_back(reader.Next(variable));
  reader.RequireEnd();
  return tensors;
}

std::vector<Tensor> ReadParametersBeside(const fs::path& program,
                                         const std::vector<Variable>& stored) {
  if (stored.empty()) return {};
  const fs::path folder = program.parent_path();
  const fs::path usual = fs::path(program).replace_extension(".pdiparams");
  for (const fs::path& combined : {usual, folder / "__params__", folder / "params"}) {
    if (IsFile(combined)) return ReadParameters(ByteSource(combined), stored);
  }
  Names missing;
  for (const Variable& variable : stored) {
    if (!StaysInFolder(variable.name) || !IsFile(folder / variable.name))
      missing.push_back(variable.name);
  }
  if (missing.size() == stored.size()) {
    Fail("its parameter file {} is missing. Copy it along with the program.",
         Quoted(usual.string()));
  }
  if (!missing.empty()) {
    Fail("its folder has no file for the parameters {}. Copy them along with the program.",
         QuotedList(missing));
  }
  std::vector<Tensor> tensors;
  tensors.reserve(stored.size());
  for (const Variable& variable : stored) {
    tensors.push_back(ReadParameters(ByteSource(folder / variable.name), {variable})[0]);
  }
  return tensors;
}

}  // namespace weir::paddle_import
