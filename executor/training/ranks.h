#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "weir/error.h"

namespace weir {

// What Ranks::Together throws on every rank alike, so that one of them can report it for all.
class SharedError : public Error {
 public:
  using Error::Error;
};

// The processes that train one model. All must make the same calls in the same order.
class Ranks {
 public:
  // Without `data_parallel`, or outside mpirun, this process is the only one.
  explicit Ranks(bool data_parallel);

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_first() const { return rank_ == 0; }

  void Sum(std::span<double> values) const;
  double Sum(double value) const;
  bool Any(bool condition) const { return Sum(condition ? 1 : 0) > 0; }
  // Gives every rank the values of rank 0.
  void Broadcast(std::span<double> values) const;

  // Runs `action`, which must not communicate. If it throws on any rank then all throw, with that
  // rank's message, where otherwise the others would wait for it for ever.
  void Together(const std::function<void()>& action) const;

 private:
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace weir
