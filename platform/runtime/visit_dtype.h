#pragma once

#include <type_traits>

#include "weir/dtype.h"
#include "weir/error.h"

namespace weir {

template <typename T>
inline constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

inline bool IsHalf(DType dtype) { return dtype == DType::kF16 || dtype == DType::kBF16; }

// Calls `visit.template operator()<T>()` with the C++ type of `dtype`:
//   VisitDType(dtype, [&]<typename T>() { ... });
template <typename Visitor>
decltype(auto) VisitDType(DType dtype, Visitor&& visit) {
  switch (dtype) {
    case DType::kF32:
      return visit.template operator()<float>();
    case DType::kF64:
      return visit.template operator()<double>();
    case DType::kF16:
      return visit.template operator()<Float16>();
    case DType::kBF16:
      return visit.template operator()<BFloat16>();
    case DType::kI8:
      return visit.template operator()<int8_t>();
    case DType::kI16:
      return visit.template operator()<int16_t>();
    case DType::kI32:
      return visit.template operator()<int32_t>();
    case DType::kI64:
      return visit.template operator()<int64_t>();
    case DType::kU8:
      return visit.template operator()<uint8_t>();
    case DType::kU16:
      return visit.template operator()<uint16_t>();
    case DType::kU32:
      return visit.template operator()<uint32_t>();
    case DType::kU64:
      return visit.template operator()<uint64_t>();
    case DType::kBool:
      return visit.template operator()<bool>();
    case DType::kUnknown:
      break;
  }
  throw Error("a tensor has no element type. Construct it with a dtype and a shape.");
}

// The same for code that is instantiated only for f32 and f64.
template <typename Visitor>
decltype(auto) VisitFloat(DType dtype, Visitor&& visit) {
  if (dtype == DType::kF64) return visit.template operator()<double>();
  return visit.template operator()<float>();
}

// The same for data movement, which needs only the size of an element.
template <typename Visitor>
decltype(auto) VisitElementSize(size_t size, Visitor&& visit) {
  if (size == 1) return visit.template operator()<uint8_t>();
  if (size == 2) return visit.template operator()<uint16_t>();
  if (size == 4) return visit.template operator()<uint32_t>();
  return visit.template operator()<uint64_t>();
}

}  // namespace weir
