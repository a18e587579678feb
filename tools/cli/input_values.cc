#include "tools/cli/input_values.h"

#include <charconv>
#include <cmath>
#include <optional>

#include "framework/convert_checked.h"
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

}  // namespace weir::cli
