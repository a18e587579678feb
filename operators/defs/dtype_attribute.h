#pragma once

#include <string_view>

#include "framework/ir/op_def.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {

// Reads an attribute that names a dtype.
inline DType DTypeAttribute(const OpView& view, std::string_view name) {
  const std::optional<DType> dtype = ParseDType(view.text(name));
  if (!dtype) {
    Fail("{} is not a dtype. Use f16, bf16, f32, f64, i8 to i64, u8 to u64, or bool.",
         Quoted(view.text(name)));
  }
  return *dtype;
}

}  // namespace weir
