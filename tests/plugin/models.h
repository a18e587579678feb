#pragma once

#include <span>
#include <string>

#include "weir/weir.h"

namespace weir {

inline Model FromText(const std::string& statements) {
  const std::string text = "weir 1\n" + statements;
  return LoadFromBytes(std::as_bytes(std::span(text)));
}

}  // namespace weir
