#include "executor/plan/binding_cache.h"

#include <utility>

namespace weir {

std::shared_ptr<const Binding> BindingCache::Find(std::string_view key) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  by_recency_.splice(by_recency_.begin(), by_recency_, found->second);
  return found->second->binding;
}

void BindingCache::Insert(const std::string& key, std::shared_ptr<const Binding> binding) {
  const size_t bytes = binding->FootprintBytes() + key.size();
  const std::scoped_lock lock(mutex_);
  if (by_key_.contains(key)) return;
  by_recency_.push_front({key, std::move(binding), bytes});
  by_key_.emplace(by_recency_.front().key, by_recency_.begin());
  bytes_ += bytes;
  while (bytes_ > capacity_bytes_ && by_recency_.size() > 1) {
    bytes_ -= by_recency_.back().bytes;
    by_key_.erase(by_recency_.back().key);
    by_recency_.pop_back();
  }
}

}  // namespace weir
