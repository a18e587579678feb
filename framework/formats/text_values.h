#pragma once

#include <string>
#include <string_view>

#include "framework/formats/text_lexer.h"
#include "weir/op.h"
#include "weir/tensor_type.h"

namespace weir {

// How the text language spells names, types and values. Each Read undoes its Print.

std::string PrintString(std::string_view text);
// Quoted only where it must be.
std::string PrintName(std::string_view name);

std::string PrintType(const TensorType& type);
TensorType ReadType(Lexer& lexer);

// `indent` starts the further lines of a long tensor.
std::string PrintAttribute(const Attribute& attribute, std::string_view indent);
Attribute ReadAttribute(Lexer& lexer);

std::string PrintRole(OpRole role);
OpRole ReadRole(Lexer& lexer);

// The braces that follow a type.
Tensor ReadElements(Lexer& lexer, const TensorType& type);

}  // namespace weir
