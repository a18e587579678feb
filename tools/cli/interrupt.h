#pragma once

#include <atomic>

namespace weir::cli {

// From now on, Ctrl-C and SIGTERM set the flag that is returned instead of ending the process. One
// that comes a second or more after the first ends it at once, with status 1.
const std::atomic<bool>& CatchInterrupts();

}  // namespace weir::cli
