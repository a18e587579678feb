#pragma once

#include <cstdint>
#include <string>

#include "weir/model.h"

namespace weir {

// Of both the text and the protobuf form. Every earlier version stays readable.
inline constexpr uint32_t kFormatVersion = 1;

// What a program file holds, in either form.
struct ProgramFile {
  // Its scope has only the values that are written in the file itself.
  Model model;
  // The safetensors file with the others, relative to this one. Empty if none is named.
  std::string weights;
};

}  // namespace weir
