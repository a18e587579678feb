// Mutates Weir's text, JSON and NumPy's headers, which it knows only as tokens and brackets.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "tests/fuzz/mutation.h"

namespace weir::fuzz {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsLetter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool IsNumber(std::string_view token) { return IsDigit(token.back()) && !IsLetter(token[0]); }

// Words, numbers and single characters.
Strings Tokens(std::string_view text) {
  Strings tokens;
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    const bool is_word = IsLetter(text[start]);
    const bool is_number = IsDigit(text[start]) || text[start] == '-';
    const auto goes_on = [&](size_t i) {
      if (IsDigit(text[i])) return is_word || is_number;
      if (text[i] == '.') return is_number && i + 1 < text.size() && IsDigit(text[i + 1]);
      return is_word && IsLetter(text[i]);
    };
    for (end = start + 1; end < text.size() && goes_on(end);) ++end;
    tokens.emplace_back(text.substr(start, end - start));
  }
  return tokens;
}

std::string Joined(const Strings& tokens) {
  std::string text;
  for (const std::string& token : tokens) text += token;
  return text;
}

Strings Matching(Strings tokens, bool numbers) {
  std::erase_if(tokens, [&](const std::string& token) {
    return numbers ? !IsNumber(token) : !IsLetter(token[0]);
  });
  return tokens;
}

std::string Replacement(const std::string& token, const Strings& words, Dice& dice) {
  if (!IsNumber(token)) return dice.WordFor(token, words);
  if (dice.OneIn(token.find('.') == std::string::npos ? 12 : 1)) return fmt::to_string(dice.Real());
  return fmt::to_string(dice.IntegerFor(std::strtoll(token.c_str(), nullptr, 10)));
}

// A size or a dtype often has to change everywhere for the model to stay valid.
std::string ReplaceToken(std::string_view text, std::string_view donor, Dice& dice) {
  Strings tokens = Tokens(text);
  const Strings candidates = Matching(tokens, !dice.OneIn(3));
  Strings words = Matching(Tokens(dice.OneIn(3) ? donor : text), false);
  if (candidates.empty()) return std::string(text) + "1";
  words.emplace_back("_");
  const std::string& old = dice.Pick(candidates);
  const std::string replacement = Replacement(old, words, dice);
  const bool everywhere = dice.OneIn(3);
  const size_t chosen = dice.Below(std::ranges::count(tokens, old));
  size_t seen = 0;
  for (std::string& token : tokens) {
    if (token == old && (seen++ == chosen || everywhere)) token = replacement;
  }
  return Joined(tokens);
}

// A line, or an item of a list, at any depth.
struct Part {
  size_t begin;
  size_t end;
  // The innermost bracket around it, and how many there are.
  char bracket;
  size_t depth;
};

std::vector<Part> Parts(std::string_view text) {
  std::vector<Part> parts;
  std::vector<Part> open = {{}};
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool closes = open.size() > 1 && (c == ')' || c == ']' || c == '}');
    if (closes || c == '\n' || (c == ',' && open.size() > 1)) {
      open.back().end = i;
      parts.push_back(open.back());
      open.back().begin = i + 1;
    }
    if (closes) open.pop_back();
    if (c == '(' || c == '[' || c == '{') open.push_back({i + 1, 0, c, open.size()});
  }
  return parts;
}

std::string ChangePart(std::string text, std::string_view donor, Dice& dice) {
  const std::vector<Part> parts = Parts(text);
  if (parts.empty()) return text + "\n";
  const Part part = dice.Pick(parts);
  const size_t length = part.end - part.begin;
  if (dice.OneIn(3)) {
    // It takes one of its separators along.
    if (text[part.end] == ',' || text[part.end] == '\n') return text.erase(part.begin, length + 1);
    const size_t before = text[part.begin - 1] == ',' ? 1 : 0;
    return text.erase(part.begin - before, length + before);
  }
  std::vector<Part> alike = Parts(donor);
  std::erase_if(alike, [&](const Part& other) {
    return other.bracket != part.bracket || other.depth != part.depth;
  });
  std::string piece = text.substr(part.begin, length);
  if (!alike.empty() && !dice.OneIn(3)) {
    const Part other = dice.Pick(alike);
    piece = donor.substr(other.begin, other.end - other.begin);
    if (dice.OneIn(2)) return text.replace(part.begin, length, piece);
  }
  return text.insert(part.end, (part.depth == 0 ? "\n" : ",") + piece);
}

}  // namespace

std::string MutateText(std::string_view text, std::string_view donor, Dice& dice) {
  return dice.OneIn(3) ? ChangePart(std::string(text), donor, dice)
                       : ReplaceToken(text, donor, dice);
}

}  // namespace weir::fuzz
