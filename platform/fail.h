#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

#include "weir/error.h"

namespace weir {

// Throws an Error. A message gives the cause in lower case, so that callers can put the file or op
// in front of it, and then the remedy as a sentence of its own.
template <typename... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace weir
