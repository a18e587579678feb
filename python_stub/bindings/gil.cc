#include "python_stub/bindings/gil.h"

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <exception>
#include <thread>
#include <utility>

#include "weir/error.h"

namespace weir::python {
namespace {

// Taking the GIL from a busy thread costs 5 ms.
constexpr int64_t kMsBetweenSignalChecks = 100;

// It is read before every step, and this clock takes a fifth of the time of the precise one.
int64_t CoarseMs() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

struct Call {
  std::atomic<bool>* stop = nullptr;
  PyThreadState* thread = nullptr;
  int64_t next_check_ms = CoarseMs() + kMsBetweenSignalChecks;
  bool gets_signals = true;
  bool in_signal_handler = false;
  bool cancelled = false;
  std::exception_ptr raised;
};

thread_local Call* current_call = nullptr;
std::atomic<int> working_threads = 0;
std::atomic<bool> exiting = false;

// Before 3.14, Python ends a daemon thread at exit by unwinding it, which aborts in C++ frames.
[[noreturn]] void SleepUntilExit() {
  while (true) pause();
}

void ReleaseGil(Call& call) {
  ++working_threads;
  call.thread = PyEval_SaveThread();
}

void TakeGil(const Call& call) {
  --working_threads;
  try {
    PyEval_RestoreThread(call.thread);
  } catch (const abi::__forced_unwind&) {
    SleepUntilExit();
  }
}

void RunSignalHandlers(Call& call) {
  // Python runs them on the main thread alone.
  call.gets_signals = syscall(SYS_gettid) == getpid();
  if (!call.gets_signals) return;
  call.in_signal_handler = true;
  WithGil([] {
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  });
  call.in_signal_handler = false;
  call.next_check_ms = CoarseMs() + kMsBetweenSignalChecks;
}

}  // namespace

void WithoutGil(const std::function<void()>& work, std::atomic<bool>* stop) {
  // The interrupted run may hold the library's locks.
  if (current_call != nullptr && current_call->in_signal_handler) {
    throw Error("a signal handler cannot use Weir during a run. Set a flag in it, or raise.");
  }
  Call call{.stop = stop};
  Call* const outer = std::exchange(current_call, &call);
  std::exception_ptr failure;
  ReleaseGil(call);
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  TakeGil(call);
  current_call = outer;
  // A failure while stopping, such as that of the last checkpoint, matters more than the reason.
  if (failure && !call.cancelled) std::rethrow_exception(failure);
  if (call.raised) std::rethrow_exception(call.raised);
}

void WithGil(const std::function<void()>& callback) {
  Call& call = *current_call;
  TakeGil(call);
  try {
    callback();
  } catch (const abi::__forced_unwind&) {
    SleepUntilExit();
  } catch (...) {
    call.cancelled = call.stop == nullptr || call.raised;
    if (call.stop != nullptr) *call.stop = true;
    call.raised = std::current_exception();
  }
  ReleaseGil(call);
}

bool ShouldCancel() {
  Call* const call = current_call;
  if (call == nullptr) return false;
  if (exiting.load(std::memory_order_relaxed)) return true;
  if (call->gets_signals && CoarseMs() >= call->next_check_ms) RunSignalHandlers(*call);
  return call->cancelled;
}

void CancelWorkAtExit() {
  Py_AtExit([] {
    exiting = true;
    while (working_threads > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  // A forked child has only the thread that held the GIL.
  pthread_atfork(nullptr, nullptr, [] { working_threads = 0; });
}

}  // namespace weir::python
