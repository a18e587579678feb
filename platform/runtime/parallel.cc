#include "platform/runtime/parallel.h"

#include <omp.h>

#include <exception>

#include "platform/runtime/contention.h"

namespace weir {

int MaxThreads() { return omp_get_max_threads(); }

ThreadLimit::ThreadLimit(int threads) : previous_(MaxThreads()) {
  if (threads != previous_) omp_set_num_threads(threads);
}

ThreadLimit::~ThreadLimit() {
  if (MaxThreads() != previous_) omp_set_num_threads(previous_);
}

void RunOnThreads(int64_t count, int threads, RangeFunction function, const void* context) {
  using Clock = ContentionGuard::Clock;
  thread_local ContentionGuard guard;
  const Clock::time_point start = Clock::now();
  if (!guard.AllowsThreads(start)) return function(context, 0, count, 0);

  std::exception_ptr failure;
  // Judged by the quickest share, which is the least likely to have been interrupted.
  Clock::rep time_alone = Clock::duration::max().count();
  // The team is always the whole pool: libgomp ends and starts threads when its size changes.
#pragma omp parallel reduction(min : time_alone)
  {
    // Inside a host's own parallel region, the team is smaller than asked for.
    const int64_t workers = std::min<int64_t>({threads, omp_get_num_threads(), count});
    const int thread = omp_get_thread_num();
    try {
      if (thread < workers) {
        const Clock::time_point share_start = Clock::now();
        function(context, count * thread / workers, count * (thread + 1) / workers, thread);
        time_alone = (Clock::now() - share_start).count() * workers;
      }
    } catch (...) {
#pragma omp critical(weir_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  const Clock::time_point end = Clock::now();
  guard.Record(end, end - start, Clock::duration(time_alone));
}

}  // namespace weir
