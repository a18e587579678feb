#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir {

std::string_view Trim(std::string_view text);
std::string ToLower(std::string_view text);
// The trimmed parts between separators, without the empty ones.
std::vector<std::string> SplitList(std::string_view text, char separator);

// `*` in the pattern matches any run of characters; all else matches itself.
bool MatchesWildcard(std::string_view pattern, std::string_view text);

// The text with control characters and invalid UTF-8 written as escapes, fit for a terminal.
std::string Printable(std::string_view text);
// Printable text in double quotes.
std::string Quoted(std::string_view text);
// The first few names, quoted, and a count of the rest.
std::string QuotedList(const std::vector<std::string>& names);
// ` Did you mean "name"?` for the closest candidate, or nothing if none is close.
std::string DidYouMean(std::string_view wrong, const std::vector<std::string>& candidates);

}  // namespace weir
