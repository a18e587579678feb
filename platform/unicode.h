#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

struct CodePoint {
  char32_t value;
  // In bytes of UTF-8.
  size_t length;
};

// Nothing if the text does not start with a valid UTF-8 character.
std::optional<CodePoint> FirstCodePoint(std::string_view text);
bool IsUtf8(std::string_view text);
inline bool IsContinuationByte(char byte) { return (byte & 0xc0) == 0x80; }
size_t CountCharacters(std::string_view utf8);

// The text of a file as UTF-8 without a byte-order mark. UTF-16 and UTF-32 are known by their mark
// or by the zero bytes of a first character that is ASCII; anything else is returned as it is.
std::string DecodeText(std::string_view bytes);

}  // namespace weir
