#pragma once

#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include "framework/formats/text_lexer.h"
#include "platform/runtime/visit_dtype.h"

namespace weir {

// How the text language spells one number of any element type, so that all its bits come back.

template <typename T>
inline constexpr bool kIsReal = std::is_floating_point_v<T> || kIsHalf<T>;

// The type in which a T is printed and read.
template <typename T>
using Widened = std::conditional_t<kIsHalf<T>, float, T>;

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 8, uint64_t,
                                  std::conditional_t<sizeof(T) == 4, uint32_t, uint16_t>>;

template <typename T>
T PlainNan() {
  return T(std::numeric_limits<Widened<T>>::quiet_NaN());
}

template <typename T>
std::string PrintNumber(T value) {
  if constexpr (kIsReal<T>) {
    const auto wide = static_cast<Widened<T>>(value);
    if (std::isnan(wide)) {
      const auto bits = std::bit_cast<BitsOf<T>>(value);
      return bits == std::bit_cast<BitsOf<T>>(PlainNan<T>()) ? "nan"
                                                             : fmt::format("nan({:#x})", bits);
    }
    // The shortest digits that give the value back, marked so that they are not an integer.
    const std::string digits = fmt::format("{}", wide);
    return digits.find_first_of(".ei") == std::string::npos ? digits + ".0" : digits;
  } else {
    return fmt::format("{}", value);
  }
}

// The parenthesis after `nan`, which holds all the bits of the element.
template <typename T>
T ReadNanBits(Lexer& lexer) {
  constexpr std::string_view kRemedy = "Write nan alone, or as in nan(0xffc00000) for f32.";
  const std::string_view text = lexer.current().text;
  const char* const last = text.data() + text.size();
  BitsOf<T> bits = 0;
  if (!text.starts_with("0x") || std::from_chars(text.data() + 2, last, bits, 16).ptr != last ||
      !std::isnan(static_cast<Widened<T>>(std::bit_cast<T>(bits)))) {
    lexer.Unexpected("the bits of a NaN", kRemedy);
  }
  lexer.Take();
  lexer.Expect(")", kRemedy);
  return std::bit_cast<T>(bits);
}

template <typename T>
T ReadNumber(Lexer& lexer) {
  const Token token = lexer.current();
  std::string_view text = token.text;
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Widened<T> wide{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), wide);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) {
    if (kIsReal<T>) lexer.Unexpected("a number", "Write it as in 2, -0.5, 1e-5, inf or nan.");
    lexer.Unexpected(std::is_signed_v<T> ? "an integer" : "an integer of 0 or more",
                     "Write it in decimal digits.");
  }
  bool fits = error == std::errc();
  if constexpr (kIsHalf<T>) fits &= std::isinf(wide) || !std::isinf(static_cast<float>(T(wide)));
  if (!fits) {
    throw TextFault{token.offset,
                    fmt::format("this number is outside the range of {}. Change it, or the type.",
                                ToString(DTypeOf<T>()))};
  }
  lexer.Take();
  if constexpr (kIsReal<T>) {
    if (std::isnan(wide)) return lexer.Accept("(") ? ReadNanBits<T>(lexer) : PlainNan<T>();
  }
  return T(wide);
}

template <>
inline bool ReadNumber<bool>(Lexer& lexer) {
  if (lexer.Accept("true") || lexer.Accept("1")) return true;
  if (lexer.Accept("false") || lexer.Accept("0")) return false;
  lexer.Unexpected("a boolean", "Write true or false.");
}

}  // namespace weir
