#include "framework/memory_budget.h"

#include <utility>

#include "platform/fail.h"

namespace weir {
namespace {

thread_local const std::shared_ptr<MemoryBudget>* current_budget = nullptr;

}  // namespace

std::shared_ptr<MemoryBudget> MemoryBudget::Of(size_t limit) {
  return limit == 0 ? nullptr : std::make_shared<MemoryBudget>(limit);
}

void MemoryBudget::RequireWithinLimit(size_t bytes) {
  if (current_budget == nullptr) return;
  const MemoryBudget& budget = **current_budget;
  if (bytes > budget.limit_) budget.Refuse(bytes, budget.held_);
}

void MemoryBudget::Refuse(size_t bytes, size_t held) const {
  Fail(
      "{} more bytes are needed, but the memory budget is {} bytes, of which {} are in use. Raise "
      "the budget, or use smaller inputs.",
      bytes, limit_, held);
}

BudgetScope::BudgetScope(const std::shared_ptr<MemoryBudget>& budget)
    : outer_(std::exchange(current_budget, budget ? &budget : nullptr)) {}

BudgetScope::~BudgetScope() { current_budget = outer_; }

MemoryCharge::MemoryCharge(size_t bytes) : bytes_(bytes) {
  if (current_budget == nullptr) return;
  MemoryBudget& budget = **current_budget;
  size_t held = budget.held_;
  do {
    if (bytes > budget.limit_ - held) budget.Refuse(bytes, held);
  } while (!budget.held_.compare_exchange_weak(held, held + bytes));
  budget_ = *current_budget;
}

MemoryCharge& MemoryCharge::operator=(MemoryCharge&& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

MemoryCharge::~MemoryCharge() {
  if (budget_) budget_->held_ -= bytes_;
}

}  // namespace weir
