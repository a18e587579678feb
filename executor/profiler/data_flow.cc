#include "executor/profiler/data_flow.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace weir {
namespace {

constexpr auto kUnused = static_cast<size_t>(MemoryCategory::kUnused);

size_t IndexOf(MemoryCategory category) { return static_cast<size_t>(category); }

int64_t Sum(const auto& bytes) { return std::reduce(bytes.begin(), bytes.end()); }

// Of two moments that hold as much, the one that needs more of it is the peak.
std::pair<int64_t, int64_t> Height(const MemoryMoment& moment) {
  return {Sum(moment.bytes), -moment.bytes[kUnused]};
}

bool IsAliveAt(const TensorVersion& tensor, int64_t moment) {
  return tensor.first <= moment && moment <= tensor.last;
}

}  // namespace

void DataFlow::Allocate(Address address, size_t bytes, const std::string& name,
                        MemoryCategory category) {
  ++allocations_;
  live_[address].now = {.name = name,
                        .tensor_id = TensorID{allocations_},
                        .allocation_id = AllocationID{allocations_},
                        .version = versions_++,
                        .category = category,
                        .bytes = static_cast<int64_t>(bytes),
                        .first = moment_};
  added_[IndexOf(category)] += static_cast<int64_t>(bytes);
}

void DataFlow::Adopt(Address address, size_t bytes, const std::string& name,
                     MemoryCategory category) {
  Allocate(address, bytes, name, category);
  Allocation& allocation = live_.at(address);
  allocation.has_contents = true;
  allocation.now.first = 0;
  added_[IndexOf(category)] -= allocation.now.bytes;
  adopted_[IndexOf(category)] += allocation.now.bytes;
}

void DataFlow::Retire(TensorVersion version) {
  version.last = moment_ - 1;
  added_[IndexOf(version.category)] -= version.bytes;
  if (version.first < max_moments_) {
    retired_.push_back(std::move(version));
  } else if (IsAliveAt(version, peak_moment_)) {
    retired_since_peak_.push_back(std::move(version));
  }
}

void DataFlow::Free(Address address) {
  Retire(std::move(live_.at(address).now));
  live_.erase(address);
}

void DataFlow::Read(Address address) {
  Allocation& allocation = live_.at(address);
  allocation.has_contents = true;
  std::vector<int64_t>& readers = allocation.now.readers;
  if (moment_ >= max_moments_ || (!readers.empty() && readers.back() == moment_)) return;
  readers.push_back(moment_);
}

void DataFlow::Write(Address address, const std::string& name, MemoryCategory category) {
  auto& [now, has_contents] = live_.at(address);
  if (!has_contents && now.category == category) {
    now.name = name;
  } else {
    Retire(std::exchange(now, {.name = name,
                               .tensor_id = now.tensor_id,
                               .allocation_id = now.allocation_id,
                               .version = versions_++,
                               .category = category,
                               .bytes = now.bytes,
                               .first = moment_}));
    added_[IndexOf(category)] += now.bytes;
  }
  now.producer = moment_;
  has_contents = true;
}

void DataFlow::Update(Address address) {
  const TensorVersion& now = live_.at(address).now;
  Write(address, std::string(now.name), now.category);
}

void DataFlow::AddAlias(Address address, const std::string& name) {
  TensorVersion& now = live_.at(address).now;
  if (name != now.name && std::ranges::count(now.aliases, name) == 0) now.aliases.push_back(name);
}

void DataFlow::Move(Address from, Address to) {
  const TensorID a = RootOf(live_.at(from).now.tensor_id);
  const TensorID b = RootOf(live_.at(to).now.tensor_id);
  if (a == b) return;
  parents_[std::max(a, b)] = std::min(a, b);
  // A long loop would otherwise leave an entry for each iteration.
  if (parents_.size() > live_.size() + retired_.size()) ApplyMerges();
}

TensorID DataFlow::RootOf(TensorID id) const {
  TensorID root = id;
  while (parents_.contains(root)) root = parents_.at(root);
  while (id != root) id = std::exchange(parents_.at(id), root);
  return root;
}

void DataFlow::ApplyMerges() {
  const auto apply = [&](TensorVersion& tensor) { tensor.tensor_id = RootOf(tensor.tensor_id); };
  for (auto& [address, allocation] : live_) apply(allocation.now);
  std::ranges::for_each(retired_, apply);
  std::ranges::for_each(retired_since_peak_, apply);
  parents_.clear();
}

void DataFlow::EndMoment(int op, int64_t start_ns, int64_t duration_ns, size_t unused_bytes) {
  MemoryMoment moment{op, start_ns, duration_ns, added_};
  moment.bytes[kUnused] = static_cast<int64_t>(unused_bytes);
  if (moment_ < max_moments_) timeline_.push_back(moment);
  if (moment_ == 0 || Height(moment) > Height(peak_)) {
    peak_ = moment;
    peak_moment_ = moment_;
    retired_since_peak_.clear();
  }
  ++moment_;
}

int64_t DataFlow::peak_bytes() const { return Sum(peak_.bytes) + Sum(adopted_); }

MemoryProfile DataFlow::Describe() const {
  MemoryProfile memory{.peak_bytes = peak_bytes(),
                       .peak_moment = peak_moment_,
                       .peak_op = peak_.op,
                       .timeline = timeline_,
                       .dropped_moments = moment_ - std::ssize(timeline_)};
  for (MemoryMoment& moment : memory.timeline) {
    std::ranges::transform(moment.bytes, adopted_, moment.bytes.begin(), std::plus());
  }

  std::vector<TensorVersion> all = retired_;
  all.insert(all.end(), retired_since_peak_.begin(), retired_since_peak_.end());
  for (const auto& [address, allocation] : live_) {
    all.emplace_back(allocation.now).last = moment_ - 1;
  }
  std::ranges::sort(all, {}, &TensorVersion::version);
  struct Identity {
    TensorID id;
    int64_t versions = 0;
  };
  std::unordered_map<TensorID, Identity> by_root;
  const auto next_id = [&] { return TensorID{std::ssize(by_root) + 1}; };
  for (TensorVersion& tensor : all) {
    Identity& identity =
        by_root.try_emplace(RootOf(tensor.tensor_id), Identity{next_id()}).first->second;
    tensor.tensor_id = identity.id;
    tensor.version = identity.versions++;
    if (IsAliveAt(tensor, peak_moment_)) memory.live_at_peak.push_back(tensor);
    if (tensor.first < max_moments_) memory.tensors.push_back(std::move(tensor));
  }
  if (peak_.bytes[kUnused] > 0) {
    memory.live_at_peak.push_back({.name = "(rest of the arena)",
                                   .tensor_id = next_id(),
                                   .allocation_id = AllocationID{allocations_ + 1},
                                   .category = MemoryCategory::kUnused,
                                   .bytes = peak_.bytes[kUnused],
                                   .first = peak_moment_,
                                   .last = peak_moment_});
  }
  std::ranges::stable_sort(memory.live_at_peak, std::greater(), &TensorVersion::bytes);
  return memory;
}

}  // namespace weir
