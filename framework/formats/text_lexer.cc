#include "framework/formats/text_lexer.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>

#include "platform/strings.h"
#include "platform/unicode.h"

namespace weir {
namespace {

constexpr std::string_view kLineEnds = "\r\n";
constexpr std::string_view kSymbols = "()[]{},:;=@?";

bool IsDigit(char32_t code) { return code >= '0' && code <= '9'; }

// With the spaces that come along when text is pasted from a page, and a stray byte-order mark.
bool IsSpace(char32_t code) {
  return code == ' ' || (code >= '\t' && code <= '\r') || code == 0xa0 ||
         (code >= 0x2000 && code <= 0x200b) || code == 0x202f || code == 0x3000 || code == 0xfeff;
}

// Beyond ASCII, all but the blocks of punctuation, whose look-alikes should not hide in a name.
bool StartsWord(char32_t code) {
  if (code < 0xc0) {
    return (code >= 'a' && code <= 'z') || (code >= 'A' && code <= 'Z') || code == '_' ||
           code == '/';
  }
  return code != 0xd7 && code != 0xf7 && (code < 0x2000 || code >= 0x3040) &&
         (code < 0xfe00 || code > 0xffff);
}

bool ContinuesWord(char32_t code) { return StartsWord(code) || IsDigit(code) || code == '.'; }

bool ContinuesNumber(char32_t code) { return ContinuesWord(code) || code == '+' || code == '-'; }

size_t SkipWhile(std::string_view text, size_t offset, bool (*matches)(char32_t)) {
  while (const std::optional<CodePoint> code = FirstCodePoint(text.substr(offset))) {
    if (!matches(code->value)) break;
    offset += code->length;
  }
  return offset;
}

std::string ForTerminal(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '\t', ' ');
  return Printable(spaced);
}

[[noreturn]] void NotUtf8(size_t offset) {
  throw TextFault{offset, "this byte is not UTF-8. Save the file as UTF-8."};
}

[[noreturn]] void StrayCharacter(std::string_view text, size_t offset) {
  const std::optional<CodePoint> code = FirstCodePoint(text.substr(offset));
  if (!code) NotUtf8(offset);
  std::string_view remedy = "Remove it, or put the name that holds it in double quotes.";
  if (code->value == '/') remedy = "Start a comment with #.";
  if (code->value == '\'' || (code->value >= 0x2018 && code->value <= 0x201f)) {
    remedy = "Write strings in straight double quotes.";
  }
  if (code->value == 0x2212 || code->value == 0x2013) remedy = "Write a minus sign as -.";
  throw TextFault{offset, fmt::format("unexpected character {} (U+{:04X}). {}",
                                      Quoted(text.substr(offset, code->length)),
                                      static_cast<uint32_t>(code->value), remedy)};
}

// Appends what the escape at the start of `rest` stands for. Returns its length, or 0 if it is bad.
size_t ResolveEscape(std::string_view rest, std::string& value) {
  constexpr std::string_view kLetters = "nrt\"\\";
  constexpr std::string_view kMeanings = "\n\r\t\"\\";
  if (const size_t index = kLetters.find(rest[1]); index != std::string_view::npos) {
    value += kMeanings[index];
    return 2;
  }
  if (rest[1] != 'x' || rest.size() < 4) return 0;
  uint8_t byte = 0;
  if (std::from_chars(rest.data() + 2, rest.data() + 4, byte, 16).ptr != rest.data() + 4) return 0;
  value += static_cast<char>(byte);
  return 4;
}

std::string Unquote(const Token& token) {
  std::string value;
  for (size_t i = 1; i + 1 < token.text.size();) {
    if (token.text[i] != '\\') {
      value += token.text[i++];
      continue;
    }
    const size_t length = ResolveEscape(token.text.substr(i), value);
    if (length == 0) {
      throw TextFault{token.offset + i,
                      R"(unknown escape. Use \\, \", \n, \r, \t, or \x and two hex digits.)"};
    }
    i += length;
  }
  return value;
}

}  // namespace

std::string DescribeFault(std::string_view file_name, std::string_view text,
                          const TextFault& fault) {
  size_t line = 1;
  size_t line_start = 0;
  for (size_t i = 0; i < fault.offset; ++i) {
    if (text[i] != '\n' && (text[i] != '\r' || text.substr(i + 1).starts_with('\n'))) continue;
    ++line;
    line_start = i + 1;
  }
  const size_t line_end = std::min(text.find_first_of(kLineEnds, fault.offset), text.size());

  // Of a long line, only the part around the fault is shown.
  constexpr size_t kContext = 80;
  size_t from = fault.offset - std::min(kContext, fault.offset - line_start);
  size_t to = std::min(line_end, fault.offset + kContext);
  while (from > line_start && from < fault.offset && IsContinuationByte(text[from])) ++from;
  while (to < line_end && to > fault.offset && IsContinuationByte(text[to])) --to;
  const std::string before =
      (from > line_start ? "..." : "") + ForTerminal(text.substr(from, fault.offset - from));
  const std::string after =
      ForTerminal(text.substr(fault.offset, to - fault.offset)) + (to < line_end ? "..." : "");

  const size_t column = CountCharacters(text.substr(line_start, fault.offset - line_start)) + 1;
  return fmt::format("{}:{}:{}: {}\n  {}{}\n  {}^", Printable(file_name), line, column,
                     fault.message, before, after, std::string(CountCharacters(before), ' '));
}

bool IsWord(std::string_view name) {
  const std::optional<CodePoint> first = FirstCodePoint(name);
  return first && StartsWord(first->value) && !name.starts_with("//") &&
         SkipWhile(name, 0, ContinuesWord) == name.size();
}

size_t SkipBlanks(std::string_view text, size_t offset) {
  offset = SkipWhile(text, offset, IsSpace);
  while (text.substr(offset).starts_with('#')) {
    offset = SkipWhile(text, std::min(text.find_first_of(kLineEnds, offset), text.size()), IsSpace);
  }
  return offset;
}

const Token& Lexer::Peek(size_t index) {
  for (; scanned_ <= index; ++scanned_) tokens_[scanned_] = Scan();
  return tokens_[index];
}

Token Lexer::Scan() {
  const size_t start = SkipBlanks(text_, position_);
  const std::string_view skipped = text_.substr(position_, start - position_);
  Token token{
      .offset = start,
      .starts_line = position_ == 0 || skipped.find_first_of(kLineEnds) != std::string_view::npos};
  const std::string_view rest = text_.substr(start);
  const char32_t first = FirstCodePoint(rest).value_or(CodePoint{}).value;
  if (rest.empty()) {
    position_ = start;
  } else if (first == '"') {
    token.kind = Token::Kind::kString;
    position_ = ScanString(start);
  } else if (rest.starts_with("...") || kSymbols.find(rest.front()) != std::string_view::npos) {
    token.kind = Token::Kind::kSymbol;
    position_ = start + (first == '.' ? 3 : 1);
  } else if (StartsWord(first) && !rest.starts_with("//")) {
    token.kind = Token::Kind::kWord;
    position_ = SkipWhile(text_, start, ContinuesWord);
  } else if (ContinuesNumber(first) && first != '/') {
    token.kind = Token::Kind::kNumber;
    position_ = SkipWhile(text_, start, ContinuesNumber);
  } else {
    StrayCharacter(text_, start);
  }
  token.text = text_.substr(start, position_ - start);
  return token;
}

// Returns the offset after the closing quote.
size_t Lexer::ScanString(size_t start) const {
  bool escaped = false;
  for (size_t i = start + 1; i < text_.size() && text_[i] != '\n' && text_[i] != '\r';) {
    if (text_[i] == '"' && !escaped) return i + 1;
    escaped = text_[i] == '\\' && !escaped;
    const std::optional<CodePoint> code = FirstCodePoint(text_.substr(i));
    if (!code) NotUtf8(i);
    i += code->length;
  }
  throw TextFault{start, "this string does not end on its line. Close it with a double quote."};
}

Token Lexer::Take() {
  const Token taken = current();
  previous_end_ = taken.offset + taken.text.size();
  tokens_[0] = tokens_[1];
  --scanned_;
  return taken;
}

bool Lexer::Accept(std::string_view spelling) {
  if (!current().Is(spelling)) return false;
  Take();
  return true;
}

void Lexer::Expect(std::string_view spelling, std::string_view remedy) {
  if (!Accept(spelling)) Unexpected(Quoted(spelling), remedy);
}

std::string Lexer::TakeName(std::string_view what) {
  if (!current().is_name()) {
    Unexpected(what, "Write it as a word that starts with a letter, or in double quotes.");
  }
  const Token token = Take();
  return token.kind == Token::Kind::kString ? Unquote(token) : std::string(token.text);
}

void Lexer::UnclosedList(std::string_view close) {
  Unexpected(fmt::format(R"("," or "{}")", close), "Put commas between items, and close the list.");
}

void Lexer::Unexpected(std::string_view expected, std::string_view remedy) {
  const Token& token = current();
  if (token.kind == Token::Kind::kEnd) {
    throw TextFault{
        previous_end_,
        fmt::format("expected {}, but the file ends here, as if truncated. {}", expected, remedy)};
  }
  constexpr size_t kShown = 40;
  const std::string_view shown = token.text.substr(0, kShown);
  const std::string found =
      token.kind == Token::Kind::kString ? "the string " + Printable(shown) : Quoted(shown);
  throw TextFault{token.offset, fmt::format("expected {}, found {}. {}", expected, found, remedy)};
}

}  // namespace weir
