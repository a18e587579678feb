#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weir/tensor.h"

namespace weir {

// Holds the tensors of a Program's persistable variables. A Scope is a handle: its copies refer
// to the same variables. Many threads may read it, but none may change it during a run.
class Scope {
 public:
  Scope();

  // A scope that sees this one's variables, except where it sets its own of the same name.
  Scope NewChild() const;

  void Set(std::string name, Tensor value);
  // Removes a variable of this scope, not of its parents. Returns whether there was one.
  bool Erase(std::string_view name);

  // Both look through the parents too. Find returns an absent tensor where Get throws.
  Tensor Find(std::string_view name) const;
  Tensor Get(std::string_view name) const;

  // This scope's own variables, sorted.
  std::vector<std::string> LocalNames() const;

  // Changes with every Set and Erase, here or in a parent. Equal revisions mean equal variables.
  uint64_t revision() const;

  // Whether the two are handles of the same scope.
  friend bool operator==(const Scope&, const Scope&) = default;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace weir
