#include "executor/training/example_order.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include "platform/fail.h"

namespace weir {
namespace {

// The standard fixes an engine's results, but not those of std::shuffle or of a distribution.
void Shuffle(std::vector<int64_t>& examples, uint64_t seed) {
  std::mt19937_64 engine(seed);
  for (size_t left = examples.size(); left > 1; --left) {
    std::swap(examples[left - 1], examples[engine() % left]);
  }
}

}  // namespace

ExampleOrder::ExampleOrder(const Settings& settings)
    : settings_(settings), training_(settings.examples) {
  std::iota(training_.begin(), training_.end(), 0);
  if (settings.validation == 0) return;
  const int64_t held = std::max<int64_t>(std::llround(settings.validation * settings.examples), 1);
  if (held >= settings.examples) {
    Fail("holding out {} of {} examples leaves none to train on. Validate on a smaller share.",
         held, settings.examples);
  }
  // Files are often sorted by class, so their end is no fair sample.
  if (settings.shuffle) Shuffle(training_, MixSeed({settings.seed}));
  held_out_.assign(training_.end() - held, training_.end());
  training_.resize(settings.examples - held);
  std::ranges::sort(held_out_);
}

int64_t ExampleOrder::steps_per_epoch() const {
  return (std::ssize(training_) - 1) / settings_.batch_size + 1;
}

int64_t ExampleOrder::last_batch_size() const {
  return (std::ssize(training_) - 1) % settings_.batch_size + 1;
}

std::span<const int64_t> ExampleOrder::Batch(int64_t step) {
  const int64_t epoch = step / steps_per_epoch();
  if (epoch != epoch_) {
    epoch_order_ = training_;
    if (settings_.shuffle) {
      Shuffle(epoch_order_, MixSeed({settings_.seed, static_cast<uint64_t>(epoch)}));
    }
    if (extends_last_batch_) epoch_order_.push_back(epoch_order_.front());
    epoch_ = epoch;
  }
  return Stretch(epoch_order_, step % steps_per_epoch(), settings_.batch_size);
}

std::span<const int64_t> Stretch(std::span<const int64_t> examples, int64_t index, int64_t size) {
  const std::span rest = examples.subspan(std::min<size_t>(index * size, examples.size()));
  return rest.first(std::min<size_t>(size, rest.size()));
}

uint64_t MixSeed(std::initializer_list<uint64_t> numbers) {
  std::vector<uint32_t> words;
  for (const uint64_t number : numbers) {
    words.push_back(static_cast<uint32_t>(number));
    words.push_back(static_cast<uint32_t>(number >> 32));
  }
  std::array<uint32_t, 2> mixed{};
  std::seed_seq(words.begin(), words.end()).generate(mixed.begin(), mixed.end());
  return uint64_t{mixed[0]} << 32 | mixed[1];
}

}  // namespace weir
