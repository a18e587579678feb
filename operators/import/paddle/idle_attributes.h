#pragma once

#include <string_view>

#include "weir/op.h"

namespace weir::paddle_import {

// Whether an attribute that Paddle puts on many op types leaves the result as it is.
bool IsIdle(std::string_view name, const Attribute& value);

}  // namespace weir::paddle_import
