#include "executor/compiler/runtime/arrays.h"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "framework/formats/npy_elements.h"
#include "framework/formats/npy_header.h"
#include "platform/atomic_file.h"
#include "platform/input_file.h"
#include "platform/runtime/convert.h"
#include "platform/strings.h"

namespace weir::compiled {
namespace {

std::string_view Take(std::string_view& rest, size_t bytes) {
  if (rest.size() < bytes) throw Error("the file is truncated. Save or copy it again.");
  const std::string_view taken = rest.substr(0, bytes);
  rest.remove_prefix(bytes);
  return taken;
}

size_t TakeNumber(std::string_view& rest, size_t bytes) {
  uint32_t number = 0;
  std::memcpy(&number, Take(rest, bytes).data(), bytes);
  return number;
}

Array TakeArray(std::string_view& rest) {
  if (!rest.starts_with(kNpyMagic)) {
    throw Error("the file is not a .npy or a .npz file. Save the values with numpy.save.");
  }
  Take(rest, kNpyMagic.size());
  const size_t length_bytes = Take(rest, 2)[0] == 1 ? 2 : 4;
  const size_t length = TakeNumber(rest, length_bytes);
  const NpyHeader header = ParseNpyHeader(Take(rest, length));
  const std::string_view stored = Take(rest, header.shape.element_count() * SizeOf(header.dtype));
  Array array(header.dtype, header.shape);
  if (stored.empty()) return array;
  std::memcpy(array.bytes.data(), stored.data(), stored.size());
  DecodeNpyElements(header, array.bytes.data());
  return array;
}

// A .npy file tells its own length, so the archive's directory is not needed.
std::map<std::string, Array> TakeArchive(std::string_view rest) {
  constexpr std::string_view kEntry = "PK\3\4";
  std::map<std::string, Array> arrays;
  while (rest.starts_with(kEntry)) {
    Take(rest, 8);
    if (TakeNumber(rest, 2) != 0) {
      throw Error("the archive is compressed. Write it with numpy.savez instead.");
    }
    Take(rest, 16);
    const size_t name_bytes = TakeNumber(rest, 2);
    const size_t extra_bytes = TakeNumber(rest, 2);
    std::string_view name = Take(rest, name_bytes);
    if (name.ends_with(".npy")) name.remove_suffix(4);
    Take(rest, extra_bytes);
    arrays.emplace(name, TakeArray(rest));
  }
  if (!rest.starts_with("PK\1\2")) throw Error("the archive is damaged. Save it with numpy.savez.");
  return arrays;
}

void Store(long double value, int64_t index, Array& array) {
  VisitDType(array.dtype, [&]<typename T>() {
    reinterpret_cast<T*>(array.bytes.data())[index] = ConvertElement<T>(value);
  });
  const long double stored = array.At(index);
  if (IsFloat(array.dtype) ? std::isfinite(stored) == std::isfinite(value) : stored == value)
    return;
  throw Error("element " + std::to_string(index) + " does not fit in " +
              std::string(ToString(array.dtype)) + ". Give values within that type's range.");
}

}  // namespace

Array::Array(DType element_type, const Shape& sizes)
    : dtype(element_type), shape(sizes), bytes(sizes.element_count() * SizeOf(element_type)) {}

long double Array::At(int64_t index) const {
  return VisitDType(dtype, [&]<typename T>() {
    return ConvertElement<long double>(reinterpret_cast<const T*>(bytes.data())[index]);
  });
}

std::map<std::string, Array> ReadArrays(const std::filesystem::path& path) {
  const std::string bytes = InputFile(path).ReadAll();
  std::string_view rest = bytes;
  if (rest.starts_with("PK")) return TakeArchive(rest);
  std::map<std::string, Array> arrays;
  arrays.emplace("", TakeArray(rest));
  return arrays;
}

void WriteArray(const std::filesystem::path& path, const Array& array) {
  if (array.dtype == DType::kBF16) return WriteArray(path, Converted(array, DType::kF32));
  AtomicFile file(path);
  file.Write(NpyPreamble(array.dtype, array.shape));
  file.Write({reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size()});
  file.Commit();
}

Array Converted(const Array& array, DType dtype) {
  if (IsFloat(dtype) != IsFloat(array.dtype)) {
    throw Error("it holds " + std::string(ToString(array.dtype)) + ", but the model takes " +
                std::string(ToString(dtype)) + ". Convert it with .astype before saving it.");
  }
  Array result(dtype, array.shape);
  for (int64_t i = 0, count = array.shape.element_count(); i < count; ++i) {
    Store(array.At(i), i, result);
  }
  return result;
}

std::optional<Array> ParseScalar(const std::string& text, DType dtype) {
  const std::string word = ToLower(text);
  long double value = word == "true" ? 1 : 0;
  if (word != "true" && word != "false") {
    char* end = nullptr;
    value = std::strtold(text.c_str(), &end);
    if (text.empty() || *end != '\0') return std::nullopt;
  }
  Array scalar(dtype, {});
  Store(value, 0, scalar);
  return scalar;
}

}  // namespace weir::compiled
