#include "executor/plan/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

namespace weir {
namespace {

// Hands out ranges of an arena that grows at its end: best fit, with free neighbours merged.
class RangeAllocator {
 public:
  explicit RangeAllocator(size_t start) : end_(start) {}

  size_t size() const { return end_; }

  size_t Allocate(size_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit != by_size_.end()) {
      const auto [size, offset] = *fit;
      Remove(offset);
      if (size > bytes) Insert(offset + bytes, size - bytes);
      return offset;
    }
    size_t offset = end_;
    if (!by_offset_.empty() && by_offset_.rbegin()->first + by_offset_.rbegin()->second == end_) {
      offset = by_offset_.rbegin()->first;
      Remove(offset);
    }
    end_ = offset + bytes;
    return offset;
  }

  void Free(size_t offset, size_t bytes) {
    if (by_offset_.contains(offset + bytes)) bytes += Remove(offset + bytes);
    const auto before = std::make_reverse_iterator(by_offset_.lower_bound(offset));
    if (before != by_offset_.rend() && before->first + before->second == offset) {
      offset = before->first;
      bytes += Remove(offset);
    }
    Insert(offset, bytes);
  }

 private:
  void Insert(size_t offset, size_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  size_t Remove(size_t offset) {
    const size_t bytes = by_offset_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  std::map<size_t, size_t> by_offset_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t end_;
};

bool IsInArena(const Region& region) { return region.location.base == Location::Base::kArena; }

std::vector<size_t> LastUses(size_t count, const std::vector<StepRegions>& steps,
                             const std::vector<int>& outputs) {
  std::vector<size_t> last(count);
  for (size_t step = 0; step < steps.size(); ++step) {
    for (const int region : steps[step].reads) last[region] = step;
    for (const int region : steps[step].writes) last[region] = step;
  }
  for (const int region : outputs) last[region] = steps.size();
  return last;
}

// For each region, the one whose memory it takes over, or itself. Extends that one's life.
std::vector<int> ShareInPlace(const std::vector<Region>& regions,
                              const std::vector<StepRegions>& steps, std::vector<size_t>& last) {
  std::vector<int> owner(regions.size());
  std::iota(owner.begin(), owner.end(), 0);
  for (size_t index = 0; index < steps.size(); ++index) {
    const StepRegions& step = steps[index];
    const auto reusable = std::ranges::find_if(step.in_place, [&](int region) {
      // The step must not also read the region in some other way, as a convolution reads its input.
      return IsInArena(regions[region]) && last[region] == index &&
             regions[region].bytes == regions[step.writes[0]].bytes &&
             std::ranges::count(step.reads, region) == std::ranges::count(step.in_place, region);
    });
    if (reusable == step.in_place.end()) continue;
    owner[step.writes[0]] = owner[*reusable];
    last[owner[*reusable]] = last[step.writes[0]];
  }
  return owner;
}

}  // namespace

size_t PlanMemory(std::vector<Region>& regions, const std::vector<StepRegions>& steps,
                  const std::vector<int>& outputs, size_t reserved) {
  std::vector<size_t> last = LastUses(regions.size(), steps, outputs);
  const std::vector<int> owner = ShareInPlace(regions, steps, last);
  for (size_t i = 0; i < outputs.size(); ++i) {
    Region& region = regions[owner[outputs[i]]];
    if (IsInArena(region)) region.location = {Location::Base::kOutput, i};
  }

  RangeAllocator arena(AlignUp(reserved));
  std::vector<std::vector<int>> ending(steps.size());
  for (size_t step = 0; step < steps.size(); ++step) {
    for (const int written : steps[step].writes) {
      Region& region = regions[written];
      if (owner[written] != written) {
        region.location = regions[owner[written]].location;
      } else if (IsInArena(region) && region.bytes > 0) {
        region.location.index = arena.Allocate(AlignUp(region.bytes));
        ending[last[written]].push_back(written);
      }
    }
    for (const int dead : ending[step]) {
      arena.Free(regions[dead].location.index, AlignUp(regions[dead].bytes));
    }
  }
  return arena.size();
}

}  // namespace weir
