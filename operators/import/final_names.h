#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "framework/ir/emitter.h"

namespace weir {

// Gives the results of a rule the names that the file has for its node's outputs.
class FinalNames {
 public:
  // `ops` are those that the rule wrote.
  explicit FinalNames(const std::vector<Op>& ops);

  // May write an op, which then needs Rename too.
  void Assign(const std::string& result, const std::string& wanted, Emitter& emitter);
  void Rename(Op& op) const;

 private:
  std::unordered_map<std::string, std::string> names_;
};

}  // namespace weir
