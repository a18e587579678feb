#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace weir {

// A limit on the bytes that are held at once. Many threads may charge it.
class MemoryBudget {
 public:
  explicit MemoryBudget(size_t limit) : limit_(limit) {}

  // Null for 0, which stands for no limit.
  static std::shared_ptr<MemoryBudget> Of(size_t limit);
  // Throws if the calling thread's budget could not hold this much even if it held nothing else.
  static void RequireWithinLimit(size_t bytes);

 private:
  friend class MemoryCharge;
  [[noreturn]] void Refuse(size_t bytes, size_t held) const;

  size_t limit_;
  std::atomic<size_t> held_ = 0;
};

// While it lives, the calling thread's charges go to this budget, or to none if it is null.
class BudgetScope {
 public:
  explicit BudgetScope(const std::shared_ptr<MemoryBudget>& budget);
  explicit BudgetScope(std::shared_ptr<MemoryBudget>&&) = delete;
  BudgetScope(const BudgetScope&) = delete;
  BudgetScope& operator=(const BudgetScope&) = delete;
  ~BudgetScope();

 private:
  const std::shared_ptr<MemoryBudget>* outer_;
};

// A share of the calling thread's budget. It is taken before the memory, and kept as long.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  // Throws if the budget has too little left.
  explicit MemoryCharge(size_t bytes);
  MemoryCharge(MemoryCharge&& other) noexcept = default;
  MemoryCharge& operator=(MemoryCharge&& other) noexcept;
  ~MemoryCharge();

 private:
  std::shared_ptr<MemoryBudget> budget_;
  size_t bytes_ = 0;
};

}  // namespace weir
