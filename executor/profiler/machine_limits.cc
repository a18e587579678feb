// What this machine can do at best, and how near to that an op comes.

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>

#include "executor/profiler/run_times.h"
#include "platform/runtime/buffer.h"
#include "platform/runtime/parallel.h"
#include "weir/error.h"
#include "weir/profile.h"

namespace weir {
namespace {

// Enough to hide the latency of two FMA units, and few enough for 16 registers.
constexpr int kChains = 12;
constexpr int64_t kRounds = 200'000;
// Several times the last-level cache of most processors.
constexpr size_t kStreamBytes = size_t{128} << 20;
constexpr size_t kChunkBytes = size_t{1} << 20;

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

// These two are inlined, so that they are compiled for their caller's instruction set.
template <typename Vector>
[[gnu::always_inline]] inline void MultiplyAdd() {
  volatile float opaque = 0.5F;
  const Vector half = Vector{} + opaque;
  Vector sums[kChains];
  for (Vector& sum : sums) sum = Vector{} + opaque;
  for (int64_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * half + half;
  }
  Vector total{};
  for (const Vector& sum : sums) total += sum;
  for (size_t lane = 0; lane < sizeof(Vector) / sizeof(float); ++lane) opaque = total[lane];
}

template <typename Vector>
[[gnu::always_inline]] inline void Rewrite(std::byte* chunk) {
  for (size_t offset = 0; offset < kChunkBytes; offset += sizeof(Vector)) {
    Vector values;
    std::memcpy(&values, chunk + offset, sizeof(Vector));
    values += 1.0F;
    std::memcpy(chunk + offset, &values, sizeof(Vector));
  }
}

struct Probes {
  const char* instruction_set;
  int lanes;
  void (*multiply_add)();
  void (*rewrite)(std::byte* chunk);
};

#if defined(__x86_64__)
[[gnu::target("avx512f")]] void MultiplyAddAvx512() { MultiplyAdd<Floats16>(); }
[[gnu::target("avx512f")]] void RewriteAvx512(std::byte* chunk) { Rewrite<Floats16>(chunk); }
[[gnu::target("avx2,fma")]] void MultiplyAddAvx2() { MultiplyAdd<Floats8>(); }
[[gnu::target("avx2,fma")]] void RewriteAvx2(std::byte* chunk) { Rewrite<Floats8>(chunk); }
#endif

// WEIR_MAX_ISA does not apply: it limits the kernels, not the machine.
Probes WidestProbes() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return {"avx512", 16, MultiplyAddAvx512, RewriteAvx512};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {"avx2", 8, MultiplyAddAvx2, RewriteAvx2};
  }
#endif
  return {"baseline", 4, [] { MultiplyAdd<Floats4>(); },
          [](std::byte* chunk) { Rewrite<Floats4>(chunk); }};
}

// The shortest of several tries at `count` jobs, as the others were disturbed.
template <typename Job>
double BestNs(int tries, int64_t count, int threads, const Job& job) {
  int64_t best = INT64_MAX;
  for (int i = 0; i < tries; ++i) {
    const int64_t start_ns = NowNs();
    ParallelFor(count, threads, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t index = begin; index < end; ++index) job(index);
    });
    best = std::min(best, NowNs() - start_ns);
  }
  return static_cast<double>(std::max<int64_t>(best, 1));
}

double MeasureGflops(const Probes& probes, int threads) {
  const double flops = 2.0 * kRounds * kChains * probes.lanes * threads;
  return flops / BestNs(60, threads, threads, [&](int64_t /*index*/) { probes.multiply_add(); });
}

double MeasureBandwidth(const Probes& probes, int threads) {
  Buffer memory;
  try {
    memory = Buffer(kStreamBytes);
  } catch (const Error&) {
    return 0;  // A report without this figure is better than none.
  }
  constexpr int64_t kChunks = kStreamBytes / kChunkBytes;
  const auto chunk = [&](int64_t index) { return memory.data() + index * kChunkBytes; };
  BestNs(1, kChunks, threads, [&](int64_t index) { std::memset(chunk(index), 0, kChunkBytes); });
  const double ns =
      BestNs(8, kChunks, threads, [&](int64_t index) { probes.rewrite(chunk(index)); });
  return 2.0 * kStreamBytes / ns;
}

MachineLimits Measure(int threads) {
  const ThreadLimit limit(threads);
  const Probes probes = WidestProbes();
  return {MeasureGflops(probes, threads), MeasureBandwidth(probes, threads),
          probes.instruction_set};
}

double LeastMs(double work, double billions_per_s) {
  return billions_per_s > 0 ? work / billions_per_s / 1e6 : 0;
}

}  // namespace

double MachineLimits::ShareOf(const OpTiming& op) const {
  if (op.avg_ms <= 0) return 0;
  return std::max(LeastMs(op.avg_flops, gflops), LeastMs(op.avg_bytes, gbytes_per_s)) / op.avg_ms;
}

std::string_view MachineLimits::BoundOf(const OpTiming& op) const {
  const double compute_ms = LeastMs(op.avg_flops, gflops);
  const double memory_ms = LeastMs(op.avg_bytes, gbytes_per_s);
  if (compute_ms == 0 && memory_ms == 0) return "";
  return compute_ms >= memory_ms ? "compute" : "memory";
}

MachineLimits Profile::Limits() const {
  if (limits) return *limits;
  if (threads <= 0) return {};
  static std::mutex mutex;
  static std::map<int, MachineLimits> by_threads;
  const std::scoped_lock lock(mutex);
  if (!by_threads.contains(threads)) by_threads[threads] = Measure(threads);
  return by_threads[threads];
}

}  // namespace weir
