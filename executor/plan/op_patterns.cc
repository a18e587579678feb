#include "executor/plan/op_patterns.h"

#include <algorithm>
#include <set>

#include "platform/strings.h"

namespace weir {
namespace {

constexpr std::string_view kTypePrefix = "type:";

}  // namespace

bool HasType(const Op& op, std::string_view type) {
  return op.type == type || std::ranges::count(op.sources, type, &SourceNode::type) > 0;
}

bool Matches(std::string_view pattern, const Op& op) {
  if (pattern.starts_with(kTypePrefix) && HasType(op, pattern.substr(kTypePrefix.size()))) {
    return true;
  }
  const auto matches = [&](const std::string& name) { return MatchesWildcard(pattern, name); };
  return matches(op.name) || std::ranges::any_of(op.sources, matches, &SourceNode::name);
}

std::vector<std::string> ExactPatterns(const Program& program) {
  std::set<std::string> patterns;
  for (const Block& block : program.blocks()) {
    for (const Op& op : block.ops) {
      patterns.insert({op.name, std::string(kTypePrefix) + op.type});
      for (const SourceNode& source : op.sources) {
        patterns.insert({source.name, std::string(kTypePrefix) + source.type});
      }
    }
  }
  return {patterns.begin(), patterns.end()};
}

}  // namespace weir
