#include "framework/kernel_source.h"

#include <fmt/format.h>

namespace weir {

std::string SourceUnit::DefineLoop(const std::string& body, const std::string& header) {
  loop_headers_.insert(header);
  const auto [entry, is_new] = loop_by_body_.try_emplace(body, loops_.size());
  if (is_new) loops_.push_back({fmt::format("Loop{}", loops_.size()), body});
  return loops_[entry->second].name;
}

std::string StringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    // Two question marks could start a trigraph.
    if (letter == '"' || letter == '\\' || (letter == '?' && literal.back() == '?')) {
      literal += {'\\', letter};
    } else if (byte < 0x20 || byte >= 0x7f) {
      // Unlike a hexadecimal escape, an octal one ends after three digits.
      literal += fmt::format("\\{:03o}", byte);
    } else {
      literal += letter;
    }
  }
  return literal + '"';
}

}  // namespace weir
