#include "tools/cli/input_values.h"

#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "framework/tensor_values.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::cli {
namespace {

// Nothing if the text is not spelt as a T; `out_of_range` tells if only its size is at fault.
template <typename T>
std::optional<T> Parse(std::string_view text, bool* out_of_range = nullptr) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) return std::nullopt;
  if (out_of_range != nullptr) *out_of_range = error == std::errc::result_out_of_range;
  return error == std::errc() ? std::optional(value) : std::nullopt;
}

std::optional<bool> ParseBool(std::string_view text) {
  const std::string word = ToLower(text);
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true";
}

// The name in NumPy of the dtype, or for bf16 of the one to store it as.
std::string NumpyName(DType dtype) {
  if (dtype == DType::kBool) return "bool";
  if (dtype == DType::kBF16) return "float32";
  const char letter = ToString(dtype).front();
  const char* integer = letter == 'u' ? "uint" : "int";
  return fmt::format("{}{}", letter == 'f' ? "float" : integer, 8 * SizeOf(dtype));
}

// Converts through `Wide`, which holds every value of the tensor, and looks at what comes back.
template <typename Wide>
Tensor ConvertThrough(const Tensor& tensor, DType dtype) {
  const std::vector<Wide> before = ValuesAs<Wide>(tensor);
  const Tensor converted = TensorOf(dtype, tensor.shape(), before);
  const std::vector<Wide> after = ValuesAs<Wide>(converted);
  // Between signed and unsigned types, a value can wrap there and back again.
  const bool is_signed = ToString(dtype).front() == 'i';
  const std::vector<int64_t> signs =
      is_signed ? ValuesAs<int64_t>(converted) : std::vector<int64_t>();
  for (size_t i = 0; i < before.size(); ++i) {
    bool fits = false;
    if constexpr (std::is_floating_point_v<Wide>) {
      fits = std::isfinite(before[i]) == std::isfinite(after[i]);
    } else {
      fits = before[i] == after[i] && std::cmp_less(before[i], 0) == (is_signed && signs[i] < 0);
    }
    if (fits) continue;
    Fail("{}{} does not fit in {}. Give {}.", before[i],
         before.size() > 1 ? fmt::format(" (element {})", i) : "", ToString(dtype),
         dtype == DType::kBool ? "only 0 and 1" : "values within that type's range");
  }
  return converted;
}

Tensor ParseInteger(std::string_view text, DType dtype) {
  if (const auto value = Parse<int64_t>(text)) return ConvertChecked(Tensor::Scalar(*value), dtype);
  if (const auto value = Parse<uint64_t>(text))
    return ConvertChecked(Tensor::Scalar(*value), dtype);
  // Spellings such as 16e3 and 2.0, while a double still tells whole numbers apart.
  const std::optional<double> value = Parse<double>(text);
  if (!value || std::trunc(*value) != *value || std::abs(*value) >= 0x1p53) {
    Fail("{} does not fit in {}. Give a whole number within that type's range.", text,
         ToString(dtype));
  }
  return ConvertChecked(Tensor::Scalar(static_cast<int64_t>(*value)), dtype);
}

}  // namespace

bool IsLiteral(std::string_view text) {
  bool out_of_range = false;
  return ParseBool(text).has_value() || Parse<double>(text, &out_of_range).has_value() ||
         out_of_range;
}

Tensor ParseLiteral(std::string_view text, DType dtype) {
  if (const std::optional<bool> truth = ParseBool(text)) {
    if (IsFloat(dtype)) Fail("it takes {}, not true or false. Give a number.", ToString(dtype));
    return ConvertChecked(Tensor::Scalar(*truth), dtype);
  }
  if (dtype == DType::kUnknown) dtype = Parse<int64_t>(text) ? DType::kI64 : DType::kF32;
  if (!IsFloat(dtype)) return ParseInteger(text, dtype);
  const std::optional<double> value = Parse<double>(text);
  if (!value) {
    Fail("{} does not fit in {}. Give a number within that type's range.", text, ToString(dtype));
  }
  return ConvertChecked(Tensor::Scalar(*value), dtype);
}

Tensor ConvertChecked(const Tensor& tensor, DType dtype) {
  if (dtype == DType::kUnknown || dtype == tensor.dtype()) return tensor;
  if (IsFloat(dtype) != IsFloat(tensor.dtype())) {
    Fail(
        "it holds {}, but the model takes {}, and converting between floats and integers could "
        "hide a mistake. If the values are right, save them with .astype(\"{}\").",
        ToString(tensor.dtype()), ToString(dtype), NumpyName(dtype));
  }
  if (IsFloat(dtype)) return ConvertThrough<double>(tensor, dtype);
  if (tensor.dtype() == DType::kU64) return ConvertThrough<uint64_t>(tensor, dtype);
  return ConvertThrough<int64_t>(tensor, dtype);
}

}  // namespace weir::cli
