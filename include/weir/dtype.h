#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace weir {

enum class DType : uint8_t {
  kUnknown,
  kF32,
  kF64,
  kF16,
  kBF16,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kBool,
};

// IEEE 754 binary16. Conversion from float rounds to the nearest even value.
struct Float16 {
  Float16() = default;
  explicit Float16(float value);
  explicit operator float() const;
  uint16_t bits;
};

// The upper half of a float. Conversion from float rounds to the nearest even value.
struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value);
  explicit operator float() const;
  uint16_t bits;
};

// Bytes in one element; 0 for kUnknown.
size_t SizeOf(DType dtype);
bool IsFloat(DType dtype);
bool IsInteger(DType dtype);

// "f32", "bf16", "i64", "u8", "bool" and so on; "?" for kUnknown.
std::string_view ToString(DType dtype);
std::optional<DType> ParseDType(std::string_view name);

template <typename T>
constexpr DType DTypeOf() {
  using enum DType;
  if constexpr (std::is_same_v<T, float>) {
    return kF32;
  } else if constexpr (std::is_same_v<T, double>) {
    return kF64;
  } else if constexpr (std::is_same_v<T, Float16>) {
    return kF16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return kBF16;
  } else if constexpr (std::is_same_v<T, bool>) {
    return kBool;
  } else {
    static_assert(std::is_integral_v<T>, "not an element type of tensors");
    constexpr DType kSigned[] = {kI8, kI16, kI32, kI64};
    constexpr DType kUnsigned[] = {kU8, kU16, kU32, kU64};
    constexpr size_t kWidth = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return std::is_signed_v<T> ? kSigned[kWidth] : kUnsigned[kWidth];
  }
}

}  // namespace weir
