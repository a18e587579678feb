#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weir {

// For each of many numbered series of times: its sums, and a uniform sample of bounded size.
class TimeSeries {
 public:
  static constexpr int64_t kSampleSize = 1000;

  struct Sums {
    int64_t count = 0;
    int64_t total_ns = 0;
    int64_t min_ns = INT64_MAX;
    int64_t max_ns = 0;
  };
  struct Percentiles {
    double p50_ms = 0;
    double p90_ms = 0;
    double p99_ms = 0;
  };

  void Add(size_t series, int64_t ns);

  Sums SumsOf(size_t series) const { return series < sums_.size() ? sums_[series] : Sums(); }
  // They interpolate between the two nearest times. The series must not be empty.
  Percentiles PercentilesOf(size_t series) const;

 private:
  std::vector<Sums> sums_;
  // By place in the sample and then by series, so that the steps of one run write side by side.
  std::vector<std::vector<float>> samples_ns_;
};

}  // namespace weir
