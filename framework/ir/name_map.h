#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir {

// A hash map from names, for tables with an entry for each variable of a program. It has the
// interface of the standard ones, without erasure; references stay valid, but iterators do not.
//
// Entries lie in the order of insertion, which is the order in which passes visit them. The nodes
// of std::unordered_map scatter, so that the time for each op doubles once a program outgrows the
// cache.
template <typename T>
class NameMap {
 public:
  using Entries = std::deque<std::pair<std::string, T>>;
  using iterator = Entries::iterator;
  using const_iterator = Entries::const_iterator;

  bool empty() const { return entries_.empty(); }
  iterator begin() { return entries_.begin(); }
  iterator end() { return entries_.end(); }
  const_iterator begin() const { return entries_.begin(); }
  const_iterator end() const { return entries_.end(); }

  bool contains(std::string_view name) const { return IndexOf(name) < entries_.size(); }
  iterator find(std::string_view name) { return begin() + IndexOf(name); }
  const_iterator find(std::string_view name) const { return begin() + IndexOf(name); }
  T& at(std::string_view name) { return entries_.at(IndexOf(name)).second; }
  const T& at(std::string_view name) const { return entries_.at(IndexOf(name)).second; }
  T& operator[](std::string_view name) { return try_emplace(name).first->second; }

  std::pair<iterator, bool> try_emplace(std::string_view name, T value = {}) {
    if (2 * entries_.size() >= slots_.size()) Grow();
    const uint32_t hash = Hash(name);
    Slot& slot = slots_[Probe(name, hash)];
    if (slot.index != kFree) return {begin() + slot.index, false};
    entries_.emplace_back(name, std::move(value));
    slot = {hash, static_cast<uint32_t>(entries_.size() - 1)};
    return {end() - 1, true};
  }

  void clear() {
    entries_.clear();
    slots_.clear();
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  struct Slot {
    uint32_t hash = 0;
    uint32_t index = kFree;
  };

  static uint32_t Hash(std::string_view name) {
    return static_cast<uint32_t>(std::hash<std::string_view>()(name));
  }

  // The slot that holds the name, or else the free one that would.
  size_t Probe(std::string_view name, uint32_t hash) const {
    const size_t mask = slots_.size() - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
      const Slot& slot = slots_[i];
      if (slot.index == kFree || (slot.hash == hash && entries_[slot.index].first == name))
        return i;
    }
  }

  // The number of entries if the name is absent.
  size_t IndexOf(std::string_view name) const {
    if (empty()) return 0;
    return std::min<size_t>(slots_[Probe(name, Hash(name))].index, entries_.size());
  }

  void Grow() {
    std::vector<Slot> grown(std::max<size_t>(16, 2 * slots_.size()));
    const size_t mask = grown.size() - 1;
    for (const Slot& slot : slots_) {
      if (slot.index == kFree) continue;
      size_t i = slot.hash & mask;
      while (grown[i].index != kFree) i = (i + 1) & mask;
      grown[i] = slot;
    }
    slots_ = std::move(grown);
  }

  Entries entries_;
  // A power of two of them, at most half of which are taken.
  std::vector<Slot> slots_;
};

class NameSet {
 public:
  bool contains(std::string_view name) const { return names_.contains(name); }
  // Whether the name is new.
  bool insert(std::string_view name) { return names_.try_emplace(name).second; }
  void insert_range(const std::vector<std::string>& names) {
    for (const std::string& name : names) insert(name);
  }

 private:
  NameMap<bool> names_;
};

}  // namespace weir
