#pragma once

#include <string_view>

#include "operators/import/paddle/source.h"

namespace weir::paddle_import {

Source ReadProtobuf(std::string_view bytes);
Source ReadJson(std::string_view text);

// The type in a record of a parameter file. Nothing is known of a damaged one.
TensorType ReadRecordType(std::string_view bytes);

// Each gives kUnknown for an element type that Weir lacks.
DType DTypeOfCode(int64_t code);
DType DTypeOfName(std::string_view name);

// Negative sizes are unknown.
TensorType DeclaredType(DType dtype, const Ints& sizes);

[[noreturn]] void FailNesting();
[[noreturn]] void FailColumns(std::string_view what);

// The values in the order of their columns, which must count up from 0.
template <typename T>
std::vector<T> InColumns(const std::multimap<int64_t, T>& by_column, std::string_view what) {
  std::vector<T> values;
  for (const auto& [column, value] : by_column) {
    if (column != std::ssize(values)) FailColumns(what);
    values.push_back(value);
  }
  return values;
}

}  // namespace weir::paddle_import
