#pragma once

// Long calls into the library: other threads run meanwhile, and Python's signal handlers too.

#include <atomic>
#include <functional>

namespace weir::python {

// Runs `work` with the GIL released. If a signal handler or a callback raises, the work is
// cancelled and that exception is thrown. Given `stop`, the first such exception only sets it, so
// that the work can end where it chooses, and a second one cancels.
void WithoutGil(const std::function<void()>& work, std::atomic<bool>* stop = nullptr);

// Calls Python from inside `work`. What it throws is kept for WithoutGil, and passes no library
// code.
void WithGil(const std::function<void()>& callback);

// For ExecutorOptions::should_cancel.
bool ShouldCancel();

// Makes the process wait for its daemon threads to leave the library before that is destroyed.
void CancelWorkAtExit();

}  // namespace weir::python
