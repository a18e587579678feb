#include "platform/unicode.h"

#include <algorithm>
#include <array>

namespace weir {
namespace {

constexpr char32_t kByteOrderMark = 0xfeff;

bool IsSurrogate(char32_t code) { return code >= 0xd800 && code < 0xe000; }

bool IsCharacter(char32_t code) { return code <= 0x10ffff && !IsSurrogate(code); }

struct WideEncoding {
  size_t width;
  bool big_endian;

  char32_t UnitAt(std::string_view bytes, size_t offset) const {
    char32_t unit = 0;
    for (size_t i = 0; i < width; ++i) {
      const size_t index = offset + (big_endian ? i : width - 1 - i);
      unit = (unit << 8) | static_cast<unsigned char>(bytes[index]);
    }
    return unit;
  }
};

void AppendUtf8(char32_t code, std::string& text) {
  constexpr std::array<char32_t, 4> kLeads = {0, 0xc0, 0xe0, 0xf0};
  const size_t rest = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
  text += static_cast<char>(kLeads[rest] | (code >> (6 * rest)));
  for (size_t i = rest; i-- > 0;) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f));
}

std::string DecodeWide(std::string_view bytes, WideEncoding encoding) {
  std::string text;
  for (size_t offset = 0; offset + encoding.width <= bytes.size(); offset += encoding.width) {
    char32_t code = encoding.UnitAt(bytes, offset);
    if (encoding.width == 2 && code >> 10 == 0xd800 >> 10 && offset + 4 <= bytes.size()) {
      const char32_t low = encoding.UnitAt(bytes, offset + 2);
      if (low >> 10 == 0xdc00 >> 10) {
        code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
        offset += 2;
      }
    }
    if (!IsCharacter(code)) {
      // Invalid in UTF-8 as well, so that the reader reports it where it stands.
      text += '\xff';
    } else if (offset > 0 || code != kByteOrderMark) {
      AppendUtf8(code, text);
    }
  }
  return text;
}

}  // namespace

std::optional<CodePoint> FirstCodePoint(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const char32_t lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return CodePoint{lead, 1};
  const size_t length = lead < 0xe0 ? 2 : (lead < 0xf0 ? 3 : 4);
  if (lead < 0xc0 || lead >= 0xf8 || text.size() < length) return std::nullopt;
  char32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return std::nullopt;
    code = (code << 6) | static_cast<char32_t>(byte & 0x3f);
  }
  // A character has only its shortest spelling.
  constexpr std::array<char32_t, 3> kLowest = {0x80, 0x800, 0x10000};
  if (code < kLowest[length - 2] || !IsCharacter(code)) return std::nullopt;
  return CodePoint{code, length};
}

bool IsUtf8(std::string_view text) {
  while (const std::optional<CodePoint> code = FirstCodePoint(text)) {
    text.remove_prefix(code->length);
  }
  return text.empty();
}

size_t CountCharacters(std::string_view utf8) {
  return utf8.size() - static_cast<size_t>(std::ranges::count_if(utf8, IsContinuationByte));
}

std::string DecodeText(std::string_view bytes) {
  // UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
  constexpr std::array<WideEncoding, 4> kWide = {{{4, false}, {4, true}, {2, false}, {2, true}}};
  for (const WideEncoding encoding : kWide) {
    if (bytes.size() < encoding.width) continue;
    const char32_t first = encoding.UnitAt(bytes, 0);
    if (first == kByteOrderMark || (first > 0 && first < 0x80)) return DecodeWide(bytes, encoding);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  return std::string(bytes);
}

}  // namespace weir
