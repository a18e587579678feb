#pragma once

// Turns what users give for an input into a tensor of the dtype that the model takes. Errors say
// "it" of the value, for the caller to name.

#include <string>
#include <string_view>

#include "weir/tensor.h"

namespace weir::cli {

// Whether the text is a number, "true" or "false", as opposed to a path.
bool IsLiteral(std::string_view text);
// The literal as a scalar. An unknown dtype takes the literal's own: bool, i64 or f32.
Tensor ParseLiteral(std::string_view text, DType dtype);

}  // namespace weir::cli
