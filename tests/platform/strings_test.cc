#include "platform/strings.h"

#include <gtest/gtest.h>

#include <random>
#include <regex>

namespace weir {
namespace {

TEST(Wildcard, AgreesWithRegularExpressions) {
  std::mt19937 random(1);
  const auto word = [&](std::string_view letters) {
    std::string text(random() % 6, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    return text;
  };
  for (int i = 0; i < 1000; ++i) {
    const std::string pattern = word("ab*");
    const std::string text = word("ab");
    std::string expression;
    for (const char letter : pattern) expression += letter == '*' ? ".*" : std::string(1, letter);
    ASSERT_EQ(MatchesWildcard(pattern, text), std::regex_match(text, std::regex(expression)))
        << pattern << " on " << text;
  }
}

TEST(Printable, KeepsTextAndEscapesTheRest) {
  EXPECT_EQ(Printable("naïve 名"), "naïve 名");
  EXPECT_EQ(Printable("a\n\x1b[0m\xff\xc2\x9b\xe5"), "a\\n\\x1b[0m\\xff\\xc2\\x9b\\xe5");
}

}  // namespace
}  // namespace weir
