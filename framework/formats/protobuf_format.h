#pragma once

#include <string>
#include <string_view>

#include "framework/formats/program_file.h"

namespace weir {

// The form that program.proto describes.

bool HasProtobufMagic(std::string_view first_bytes);

// Errors leave the file for the caller to name. The program is not verified.
ProgramFile ParseProtobuf(std::string_view bytes);

std::string SerializeProtobuf(const Program& program, const std::string& weights);

}  // namespace weir
