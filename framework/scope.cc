#include "weir/scope.h"

#include <algorithm>
#include <map>
#include <utility>

#include "framework/revision.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {

struct Scope::State {
  std::shared_ptr<const State> parent;
  std::map<std::string, Tensor, std::less<>> variables;
  uint64_t revision = NextRevision();
};

Scope::Scope() : state_(std::make_shared<State>()) {}

Scope Scope::NewChild() const {
  Scope child;
  child.state_->parent = state_;
  return child;
}

void Scope::Set(std::string name, Tensor value) {
  if (!value.defined()) Fail("cannot set {} to an absent tensor. Use Erase.", Quoted(name));
  state_->variables.insert_or_assign(std::move(name), std::move(value));
  state_->revision = NextRevision();
}

bool Scope::Erase(std::string_view name) {
  const auto found = state_->variables.find(name);
  if (found == state_->variables.end()) return false;
  state_->variables.erase(found);
  state_->revision = NextRevision();
  return true;
}

Tensor Scope::Find(std::string_view name) const {
  for (const State* state = state_.get(); state != nullptr; state = state->parent.get()) {
    const auto found = state->variables.find(name);
    if (found != state->variables.end()) return found->second;
  }
  return {};
}

Tensor Scope::Get(std::string_view name) const {
  Tensor value = Find(name);
  if (!value.defined()) {
    Fail("the scope has no variable {}.{} Set it, or use the scope that came with the program.",
         Quoted(name), DidYouMean(name, LocalNames()));
  }
  return value;
}

std::vector<std::string> Scope::LocalNames() const {
  std::vector<std::string> names;
  names.reserve(state_->variables.size());
  for (const auto& [name, value] : state_->variables) names.push_back(name);
  return names;
}

uint64_t Scope::revision() const {
  uint64_t newest = 0;
  for (const State* state = state_.get(); state != nullptr; state = state->parent.get()) {
    newest = std::max(newest, state->revision);
  }
  return newest;
}

}  // namespace weir
