#pragma once

namespace weir {

// Lets a child of fork() run on several threads. GCC's OpenMP would wait there for ever, for the
// workers of the parent, so from now on they are ended before each fork and started again on
// demand.
void EndWorkersAtFork();

}  // namespace weir
