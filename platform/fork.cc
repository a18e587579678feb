#include "platform/fork.h"

#include <dlfcn.h>
#include <pthread.h>

#include <mutex>

namespace weir {
namespace {

constexpr int kOmpPauseSoft = 1;

int (*pause_openmp)(int) = nullptr;

}  // namespace

void EndWorkersAtFork() {
  static std::once_flag once;
  std::call_once(once, [] {
    // The host may have loaded an OpenMP from before version 5, which lacks this.
    pause_openmp = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "omp_pause_resource_all"));
    if (pause_openmp == nullptr) return;
    pthread_atfork([] { pause_openmp(kOmpPauseSoft); }, nullptr, nullptr);
  });
}

}  // namespace weir
