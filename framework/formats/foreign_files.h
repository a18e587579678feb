#pragma once

#include <string_view>

#include "framework/formats/bytes.h"

namespace weir {

// Knows the files that people give in place of the one that is needed, by their first bytes. Each
// of these throws an Error that says what the file is, and returns if it is none of them.

// What a download leaves when it goes wrong. Fit for files that may start with any bytes.
void RefuseLfsPointer(const ByteSource& source);
// That, a web page, and the checkpoints and archives of other programs.
void RefuseForeignData(const ByteSource& source);
// All those, and what Weir reads as weights or inputs.
void RefuseForeignModel(const ByteSource& source);

}  // namespace weir
