#include "weir/dtype.h"

#include <array>
#include <bit>
#include <cmath>

namespace weir {
namespace {

struct DTypeInfo {
  std::string_view name;
  size_t size;
};

// In the order of the enumeration.
constexpr std::array<DTypeInfo, 14> kDTypes = {{
    {"?", 0},
    {"f32", 4},
    {"f64", 8},
    {"f16", 2},
    {"bf16", 2},
    {"i8", 1},
    {"i16", 2},
    {"i32", 4},
    {"i64", 8},
    {"u8", 1},
    {"u16", 2},
    {"u32", 4},
    {"u64", 8},
    {"bool", 1},
}};

// Drops the lowest `count` bits, rounding to the nearest even value.
uint32_t RoundOffBits(uint32_t value, int count) {
  const uint32_t odd = (value >> count) & 1;
  return (value + (1U << (count - 1)) - 1 + odd) >> count;
}

uint32_t HalfMagnitude(float magnitude) {
  if (std::isnan(magnitude)) return 0x7e00;
  if (magnitude >= 65520.0F) return 0x7c00;
  // Subnormal halves are the multiples of 2^-24.
  if (magnitude < 0x1p-14F) return static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  constexpr uint32_t kBiasDifference = (127U - 15U) << 23;
  return RoundOffBits(std::bit_cast<uint32_t>(magnitude) - kBiasDifference, 13);
}

}  // namespace

Float16::Float16(float value)
    : bits(static_cast<uint16_t>((std::signbit(value) ? 0x8000 : 0) |
                                 HalfMagnitude(std::fabs(value)))) {}

Float16::operator float() const {
  const uint32_t rest = bits & 0x7fffU;
  const float magnitude = rest >= 0x7c00 ? std::bit_cast<float>(0x7f800000U | (rest << 13))
                                         : std::bit_cast<float>(rest << 13) * 0x1p112F;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

BFloat16::BFloat16(float value)
    : bits(static_cast<uint16_t>(
          std::isnan(value) ? 0x7fc0 : RoundOffBits(std::bit_cast<uint32_t>(value), 16))) {}

BFloat16::operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

size_t SizeOf(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].size; }

bool IsFloat(DType dtype) { return dtype >= DType::kF32 && dtype <= DType::kBF16; }

bool IsInteger(DType dtype) { return dtype >= DType::kI8 && dtype <= DType::kU64; }

std::string_view ToString(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].name; }

std::optional<DType> ParseDType(std::string_view name) {
  for (size_t i = 1; i < kDTypes.size(); ++i) {
    if (kDTypes[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace weir
