#include "platform/strings.h"

#include <algorithm>
#include <numeric>

#include "platform/unicode.h"

namespace weir {
namespace {

// The length of the printable UTF-8 character that starts `text`, or 0 if there is none.
size_t PrintableLength(std::string_view text) {
  const std::optional<CodePoint> code = FirstCodePoint(text);
  const bool is_control =
      code && (code->value < 0x20 || (code->value >= 0x7f && code->value < 0xa0));
  return code && !is_control ? code->length : 0;
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string ToLower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string> SplitList(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    const std::string_view part = Trim(text.substr(start, end - start));
    if (!part.empty()) parts.emplace_back(part);
    start = end + 1;
  }
  return parts;
}

bool MatchesWildcard(std::string_view pattern, std::string_view text) {
  size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  // Between two stars, the earliest match leaves the most room for the rest.
  for (star = pattern.find('*'); star != std::string_view::npos; star = pattern.find('*')) {
    const size_t found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return text.ends_with(pattern);
}

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length > 0) {
      printable += text.substr(0, length);
    } else if (text.front() == '\n') {
      printable += "\\n";
    } else {
      constexpr std::string_view kDigits = "0123456789abcdef";
      const auto byte = static_cast<unsigned char>(text.front());
      printable += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return printable;
}

std::string Quoted(std::string_view text) { return '"' + Printable(text) + '"'; }

std::string QuotedList(const std::vector<std::string>& names) {
  constexpr size_t kShown = 12;
  if (names.empty()) return "none";
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kShown); ++i) {
    if (i > 0) list += ", ";
    list += Quoted(names[i]);
  }
  if (names.size() > kShown) list += " and " + std::to_string(names.size() - kShown) + " more";
  return list;
}

std::string DidYouMean(std::string_view wrong, const std::vector<std::string>& candidates) {
  constexpr size_t kLongest = 256;
  if (wrong.size() > kLongest) return {};
  const std::string lower = ToLower(wrong);
  size_t best_distance = std::min<size_t>(wrong.size() / 3, 3) + 1;
  std::string hint;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > kLongest) continue;
    const size_t distance = EditDistance(lower, ToLower(candidate));
    if (distance < best_distance) {
      best_distance = distance;
      hint = " Did you mean " + Quoted(candidate) + "?";
    }
  }
  return hint;
}

}  // namespace weir
