#pragma once

#include <filesystem>
#include <vector>

#include "framework/formats/bytes.h"
#include "weir/program.h"

namespace weir::paddle_import {

// Both give one tensor for each variable. A file has no names, so only the types can be checked.
std::vector<Tensor> ReadParameters(const ByteSource& file, const std::vector<Variable>& stored);
// From the program's combined file, or else from one file for each variable.
std::vector<Tensor> ReadParametersBeside(const std::filesystem::path& program,
                                         const std::vector<Variable>& stored);

}  // namespace weir::paddle_import
