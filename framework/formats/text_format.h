#pragma once

#include <string>
#include <string_view>

#include "framework/formats/model_files.h"
#include "framework/formats/program_file.h"

namespace weir {

// The `.weir` language, which docs/text-language.md describes.

// Whether the bytes lead up to a version line, or are a long run of nothing but comments.
bool LooksLikeText(std::string_view first_bytes);

// Every Error starts with `file_name`, and gives the line and column where there is one.
ProgramFile ParseText(std::string_view bytes, std::string_view file_name, const Verifier& verify);

// ParseText gives back an equal program.
std::string PrintText(const Program& program, const std::string& weights);

}  // namespace weir
