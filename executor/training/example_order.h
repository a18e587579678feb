#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace weir {

// Which examples are held out, and which each step takes. All follows from the seed and the step's
// number, on every platform alike, so a checkpoint needs no more than those to resume.
class ExampleOrder {
 public:
  struct Settings {
    int64_t examples = 0;
    // For all ranks together.
    int64_t batch_size = 1;
    double validation = 0;
    bool shuffle = true;
    uint64_t seed = 0;
  };

  // Throws if that leaves nothing to train on.
  explicit ExampleOrder(const Settings& settings);

  int64_t steps_per_epoch() const;
  const std::vector<int64_t>& held_out() const { return held_out_; }
  int64_t last_batch_size() const;
  // From now on each epoch's last batch also holds the epoch's first example.
  void ExtendLastBatch() { extends_last_batch_ = true; }
  // Steps count from 0. The result is valid until the next call.
  std::span<const int64_t> Batch(int64_t step);

 private:
  Settings settings_;
  std::vector<int64_t> training_;
  std::vector<int64_t> held_out_;
  bool extends_last_batch_ = false;
  int64_t epoch_ = -1;
  std::vector<int64_t> epoch_order_;
};

// The `index`th stretch of `size` examples: short or empty at the end.
std::span<const int64_t> Stretch(std::span<const int64_t> examples, int64_t index, int64_t size);

// Unrelated bits for each list of numbers, the same on every platform.
uint64_t MixSeed(std::initializer_list<uint64_t> numbers);

}  // namespace weir
