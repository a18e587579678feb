#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "weir/profile.h"

namespace weir {

// The identities, versions, readers and lifetimes of a run's tensors, from what happens at which
// address. An address is only a key, so it may be of any place.
//
// Calls concern the moment in progress, and EndMoment begins the next. Beyond `max_moments`, only
// what is alive now or was at the peak is kept.
class DataFlow {
 public:
  using Address = const void*;
  static constexpr int64_t kMaxMoments = 100'000;

  explicit DataFlow(int64_t max_moments = kMaxMoments) : max_moments_(max_moments) {}

  bool IsLive(Address address) const { return live_.contains(address); }

  // The address must not be live. Its first Write gives it its contents.
  void Allocate(Address address, size_t bytes, const std::string& name, MemoryCategory category);
  // The same for memory that has had contents since before the run.
  void Adopt(Address address, size_t bytes, const std::string& name, MemoryCategory category);

  // For the rest, the addresses must be live.
  void Free(Address address);
  void Read(Address address);
  void Write(Address address, const std::string& name, MemoryCategory category);
  // A write that keeps the name and the category.
  void Update(Address address);
  void AddAlias(Address address, const std::string& name);
  // The tensor at one address goes on at the other.
  void Move(Address from, Address to);
  MemoryCategory CategoryOf(Address address) const { return live_.at(address).now.category; }

  // `unused_bytes` are held, but by no tensor.
  void EndMoment(int op, int64_t start_ns, int64_t duration_ns, size_t unused_bytes);

  int64_t peak_bytes() const;
  MemoryProfile Describe() const;

 private:
  using Bytes = decltype(MemoryMoment::bytes);
  struct Allocation {
    // Until Describe(), `version` orders all versions, and `tensor_id` is any member of the class.
    TensorVersion now;
    bool has_contents = false;
  };

  void Retire(TensorVersion version);
  TensorID RootOf(TensorID id) const;
  void ApplyMerges();

  int64_t max_moments_;
  int64_t moment_ = 0;
  int64_t allocations_ = 0;
  int64_t versions_ = 0;
  std::unordered_map<Address, Allocation> live_;
  std::vector<TensorVersion> retired_;
  // Those that began too late for `retired_`.
  std::vector<TensorVersion> retired_since_peak_;
  // A union-find forest, without its roots. Lookups shorten its paths.
  mutable std::unordered_map<TensorID, TensorID> parents_;

  // Adopted memory counts in earlier moments too, so it is left out of all until Describe().
  Bytes adopted_{};
  Bytes added_{};
  std::vector<MemoryMoment> timeline_;
  MemoryMoment peak_;
  int64_t peak_moment_ = 0;
};

}  // namespace weir
