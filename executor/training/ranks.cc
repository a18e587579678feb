#include "executor/training/ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <string>
#include <vector>

#include "platform/collective/communicator.h"

namespace weir {

Ranks::Ranks(bool data_parallel) {
  if (!data_parallel) return;
  rank_ = Communicator::World().rank();
  size_ = Communicator::World().size();
}

void Ranks::Sum(std::span<double> values) const {
  if (size_ > 1) Communicator::World().Sum(values);
}

double Ranks::Sum(double value) const {
  Sum(std::span(&value, 1));
  return value;
}

void Ranks::Broadcast(std::span<double> values) const {
  if (!is_first()) std::ranges::fill(values, 0);
  Sum(values);
}

void Ranks::Together(const std::function<void()>& action) const {
  if (size_ == 1) return action();
  std::string message;
  try {
    action();
  } catch (const std::exception& error) {
    message = fmt::format("{}{}", is_first() ? "" : fmt::format("rank {}: ", rank_), error.what());
    // An empty one would read as success.
    if (message.empty()) message = "rank 0 failed.";
  }
  std::vector<double> lengths(size_);
  lengths[rank_] = static_cast<double>(message.size());
  Sum(lengths);
  const auto failed = std::ranges::find_if(lengths, [](double length) { return length > 0; });
  if (failed == lengths.end()) return;
  std::vector<double> letters(static_cast<size_t>(*failed));
  if (failed - lengths.begin() == rank_) std::ranges::copy(message, letters.begin());
  Sum(letters);
  message.resize(letters.size());
  std::ranges::transform(letters, message.begin(), [](double c) { return static_cast<char>(c); });
  throw SharedError(message);
}

}  // namespace weir
