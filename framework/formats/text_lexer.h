#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace weir {

// A fault at a byte of the text. The parser turns it into an Error with a line and a column.
struct TextFault {
  size_t offset;
  std::string message;
};

// "file:line:column: message", then the line and a caret.
std::string DescribeFault(std::string_view file_name, std::string_view text,
                          const TextFault& fault);

struct Token {
  // kNumber is whatever starts like a number; the parser decides whether it is one.
  enum class Kind { kEnd, kWord, kString, kNumber, kSymbol };

  // Never true of a quoted string, so quoting frees a name from any special meaning.
  bool Is(std::string_view spelling) const { return text == spelling; }
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kString; }

  Kind kind = Kind::kEnd;
  // As written, with any quotes.
  std::string_view text;
  size_t offset = 0;
  bool starts_line = false;
};

// Whether the name is read as one word without quotes.
bool IsWord(std::string_view name);

// The offset of the first byte from `offset` on that is neither a space nor in a comment.
size_t SkipBlanks(std::string_view text, size_t offset);

// Splits UTF-8 text into tokens, with one of look-ahead. Throws TextFault. A token is scanned only
// when it is asked for, so that a later version's syntax cannot hide its version line.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  const Token& current() { return Peek(0); }
  const Token& next() { return Peek(1); }

  Token Take();
  // Takes the current token if it is this word or symbol.
  bool Accept(std::string_view spelling);
  void Expect(std::string_view spelling, std::string_view remedy);
  // A word, or a string with its escapes resolved.
  std::string TakeName(std::string_view what);

  // Reads items up to `close`. Commas part them, and one may follow the last.
  template <typename ReadItem>
  void ReadList(std::string_view close, const ReadItem& read_item) {
    while (!Accept(close)) {
      read_item();
      if (!Accept(",") && !current().Is(close)) UnclosedList(close);
    }
  }

  // Reports that the current token is not what was `expected`.
  [[noreturn]] void Unexpected(std::string_view expected, std::string_view remedy);

 private:
  const Token& Peek(size_t index);
  Token Scan();
  size_t ScanString(size_t start) const;
  [[noreturn]] void UnclosedList(std::string_view close);

  std::string_view text_;
  size_t position_ = 0;
  size_t previous_end_ = 0;
  std::array<Token, 2> tokens_;
  size_t scanned_ = 0;
};

}  // namespace weir
