#pragma once

// Writes kernels' parameters as C++. Each SourceOf gives text that initialises a value of its type.
// The overloads are found by their SourceUnit argument, so they must all be in the namespace weir.
#include <array>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <typeindex>
#include <vector>

#include "framework/kernel_registry.h"
#include "operators/common/epilogue.h"
#include "operators/common/matmul_sizes.h"
#include "operators/common/window.h"

namespace weir {

std::string BracedList(const std::vector<std::string>& items);
// "{.a = 1, .c = 3}" for the names "a, b, c", without the values that equal their defaults.
std::string DesignatedList(std::string_view names, const std::vector<std::string>& values,
                           const std::vector<std::string>& defaults, const SourceUnit& unit);
// "type::name", with one of the comma-separated names.
std::string Enumerator(std::string_view type, std::string_view names, size_t index);

std::string SourceOf(bool value, SourceUnit& unit);
std::string SourceOf(float value, SourceUnit& unit);
std::string SourceOf(double value, SourceUnit& unit);
std::string SourceOf(int64_t value, SourceUnit& unit);
std::string SourceOf(uint64_t value, SourceUnit& unit);
std::string SourceOf(const std::string& value, SourceUnit& unit);
std::string SourceOf(const Shape& value, SourceUnit& unit);
std::string SourceOf(Function value, SourceUnit& unit);
std::string SourceOf(const std::optional<Function>& value, SourceUnit& unit);
std::string SourceOf(const std::optional<FunctionCall>& value, SourceUnit& unit);

template <std::integral T>
std::string SourceOf(T value, SourceUnit& unit) {
  return SourceOf(static_cast<int64_t>(value), unit);
}

template <typename T>
std::string SourceOf(const std::vector<T>& values, SourceUnit& unit) {
  std::vector<std::string> items;
  for (const T& value : values) items.push_back(SourceOf(value, unit));
  return BracedList(items);
}

template <typename T, size_t kSize>
std::string SourceOf(const std::array<T, kSize>& values, SourceUnit& unit) {
  return "{" + SourceOf(std::vector(values.begin(), values.end()), unit) + "}";
}

template <typename... Fields>
std::vector<std::string> SourcesOf(SourceUnit& unit, const Fields&... fields) {
  return {SourceOf(fields, unit)...};
}

// Lists a struct's fields in order. One that is left out is an error at compile time.
#define WEIR_SOURCE_FIELDS(Type, ...)                                       \
  inline std::string SourceOf(const Type& whole, SourceUnit& unit) {        \
    const auto texts = [&unit](const Type& object) {                        \
      const auto& [__VA_ARGS__] = object;                                   \
      return SourcesOf(unit, __VA_ARGS__);                                  \
    };                                                                      \
    return DesignatedList(#__VA_ARGS__, texts(whole), texts(Type{}), unit); \
  }

#define WEIR_SOURCE_ENUM(Type, ...)                                                      \
  inline std::string SourceOf(Type value, SourceUnit& /*unit*/) {                        \
    using enum Type;                                                                     \
    const std::array all = {__VA_ARGS__};                                                \
    return Enumerator(#Type, #__VA_ARGS__, std::ranges::find(all, value) - all.begin()); \
  }

WEIR_SOURCE_ENUM(DType, kUnknown, kF32, kF64, kF16, kBF16, kI8, kI16, kI32, kI64, kU8, kU16, kU32,
                 kU64, kBool)
WEIR_SOURCE_ENUM(PoolKind, kMax, kAverage, kAverageWithPadding)
WEIR_SOURCE_FIELDS(Layout, channel_block)
WEIR_SOURCE_FIELDS(FunctionCall, function, alpha, beta)
WEIR_SOURCE_FIELDS(Epilogue, bias, residual, activation)
WEIR_SOURCE_FIELDS(MatmulSizes, m, n, k, transpose_a, transpose_b, a_batch, b_batch, batch)
WEIR_SOURCE_FIELDS(WindowAxis, input, output, kernel, stride, dilation, pad_begin, pad_end)
WEIR_SOURCE_FIELDS(Window, axes)
WEIR_SOURCE_FIELDS(ConvGeometry, batch, input_channels, output_channels, groups, window)
WEIR_SOURCE_FIELDS(PoolGeometry, kind, batch, channels, window)

// `file` is the header's name in the library's kernels/ folder.
template <typename KernelClass>
void AddSource(KernelLibrary& library, const std::string& class_name, const std::string& file) {
  library.sources[typeid(KernelClass)] = {
      .class_name = library.name + "::" + class_name,
      .header = "operators/" + library.name + "/kernels/" + file,
      .print = [](const std::any& params, SourceUnit& unit) {
        return SourceOf(std::any_cast<const typename KernelClass::Params&>(params), unit);
      }};
}

#define WEIR_ADD_SOURCE(library, Class, file) AddSource<Class>(library, #Class, file)

}  // namespace weir
