#pragma once

// A Scope and a Model that Python's threads can share. All of this is used with the GIL held.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "weir/error.h"
#include "weir/model.h"

namespace weir::python {

enum class Access { kRead, kWrite };

struct ScopeHandle {
  struct Users {
    int readers = 0;
    int writers = 0;
  };

  Scope scope;
  std::shared_ptr<Users> users = std::make_shared<Users>();
  // Python sees a child and its parent as one scope.
  std::optional<Scope> parent;

  Scope OwnerOf(const std::string& name) const {
    return parent && parent->Find(name).defined() ? *parent : scope;
  }
};

// The right to use a scope. It refuses instead of waiting, as the holder may be this very thread.
class ScopeLease {
 public:
  ScopeLease(const ScopeHandle& handle, Access access)
      : users_(handle.users), count_(access == Access::kRead ? users_->readers : users_->writers) {
    if (users_->writers > 0) {
      throw Error("the scope is being updated by a training step. Wait until that has returned.");
    }
    if (access == Access::kWrite && users_->readers > 0) {
      throw Error("the scope cannot change while a run uses it. Wait until that has returned.");
    }
    ++count_;
  }
  ScopeLease(const ScopeLease&) = delete;
  ScopeLease& operator=(const ScopeLease&) = delete;
  ~ScopeLease() { --count_; }

 private:
  std::shared_ptr<ScopeHandle::Users> users_;
  int& count_;
};

// Copies share their program until one is edited, so a run that holds a copy sees no edit.
class ModelHandle {
 public:
  ModelHandle(Program program, ScopeHandle scope)
      : program_(std::make_shared<Program>(std::move(program))), scope_(std::move(scope)) {}
  explicit ModelHandle(Model model) : ModelHandle(std::move(model.program), {model.scope}) {}

  const Program& program() const { return *program_; }
  const ScopeHandle& scope() const { return scope_; }
  Model ToModel() const { return {*program_, scope_.scope}; }

  Program& Edit() {
    if (program_.use_count() > 1) program_ = std::make_shared<Program>(*program_);
    access_.reset();
    return *program_;
  }

  // What a run does to the scope.
  Access RunAccess() const {
    if (!access_) {
      const bool writes = std::ranges::any_of(program_->blocks(), [](const Block& block) {
        return std::ranges::any_of(block.ops, UpdatesItsInputs);
      });
      access_ = writes ? Access::kWrite : Access::kRead;
    }
    return *access_;
  }

 private:
  static bool UpdatesItsInputs(const Op& op) {
    return op.outputs.empty() && !op.inputs.empty() && op.blocks.empty();
  }

  std::shared_ptr<Program> program_;
  ScopeHandle scope_;
  mutable std::optional<Access> access_;
};

// A model that stays as it is while the GIL is released.
class LeasedModel {
 public:
  LeasedModel(const ModelHandle& handle, Access access)
      : handle_(handle), lease_(handle.scope(), access) {}

  const Program& program() const { return handle_.program(); }
  const Scope& scope() const { return handle_.scope().scope; }
  Model ToModel() const { return handle_.ToModel(); }

 private:
  ModelHandle handle_;
  ScopeLease lease_;
};

}  // namespace weir::python
