#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace weir {

// Nothing unless all of the text is a decimal number that fits the type.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error != std::errc() || end != last) return std::nullopt;
  return number;
}

}  // namespace weir
