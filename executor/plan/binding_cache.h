#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "executor/plan/binding.h"

namespace weir {

// Keeps the most recently used bindings up to a number of bytes, and always the newest.
class BindingCache {
 public:
  explicit BindingCache(size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // Null if there is none. Does not allocate.
  std::shared_ptr<const Binding> Find(std::string_view key);
  void Insert(const std::string& key, std::shared_ptr<const Binding> binding);

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const Binding> binding;
    size_t bytes;
  };

  std::mutex mutex_;
  std::list<Entry> by_recency_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
  size_t bytes_ = 0;
  size_t capacity_bytes_;
};

}  // namespace weir
