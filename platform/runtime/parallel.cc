#include "platform/runtime/parallel.h"

#include <omp.h>

#include <exception>

namespace weir {

int MaxThreads() { return omp_get_max_threads(); }

ThreadLimit::ThreadLimit(int threads) : previous_(MaxThreads()) {
  if (threads != previous_) omp_set_num_threads(threads);
}

ThreadLimit::~ThreadLimit() {
  if (MaxThreads() != previous_) omp_set_num_threads(previous_);
}

void RunOnThreads(int64_t count, int threads, RangeFunction function, const void* context) {
  std::exception_ptr failure;
  // The team is always the whole pool: libgomp ends and starts threads when its size changes.
#pragma omp parallel
  {
    // Inside a host's own parallel region, the team is smaller than asked for.
    const int64_t workers = std::min<int64_t>({threads, omp_get_num_threads(), count});
    const int thread = omp_get_thread_num();
    try {
      if (thread < workers) {
        function(context, count * thread / workers, count * (thread + 1) / workers, thread);
      }
    } catch (...) {
#pragma omp critical(weir_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace weir
