#pragma once

namespace weir {

// Throws if a FLAGS_* variable is malformed.
void CheckFlags();

}  // namespace weir
