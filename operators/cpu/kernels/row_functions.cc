#include "operators/cpu/kernels/row_functions.h"

#include <type_traits>

#include "operators/cpu/kernels/formulas.h"
#include "platform/runtime/convert.h"

namespace weir::cpu {
namespace {

template <typename T>
constexpr bool Takes(Signature signature) {
  constexpr bool kIsBool = std::is_same_v<T, bool>;
  switch (signature) {
    case Signature::kFloat:
    case Signature::kFloatTest:
      return std::is_floating_point_v<T>;
    case Signature::kNumeric:
      return !kIsBool && !kIsHalf<T>;
    case Signature::kInteger:
      return !kIsBool && std::is_integral_v<T>;
    case Signature::kLogical:
      return kIsBool;
    case Signature::kComparison:
    case Signature::kSelection:
      return !kIsHalf<T>;
  }
  return false;
}

template <Function kFunction, typename T>
void Row(const void* const* inputs, void* output, int64_t count, const FunctionCall& call) {
  constexpr FunctionInfo kInfo = scalar::kInfoOf<kFunction>;
  using First = std::conditional_t<kInfo.signature == Signature::kSelection, bool, T>;
  using Result = scalar::ResultOf<kFunction, T>;
  const auto* a = static_cast<const First*>(inputs[0]);
  const auto* b = static_cast<const T*>(inputs[kInfo.arity > 1 ? 1 : 0]);
  const auto* c = static_cast<const T*>(inputs[kInfo.arity - 1]);
  auto* y = static_cast<Result*>(output);
  const double alpha = call.alpha;
  const double beta = call.beta;
  for (int64_t i = 0; i < count; ++i) {
    y[i] = static_cast<Result>(scalar::Formula<kFunction>::Of(a[i], b[i], c[i], alpha, beta));
  }
}

template <Function kFunction>
RowFunction RowFor(DType dtype) {
  return VisitDType(dtype, []<typename T>() -> RowFunction {
    if constexpr (Takes<T>(scalar::kInfoOf<kFunction>.signature)) {
      return Row<kFunction, T>;
    } else {
      return nullptr;
    }
  });
}

template <typename From, typename To>
void CastRow(const void* const* inputs, void* output, int64_t count, const FunctionCall& /*call*/) {
  const auto* x = static_cast<const From*>(inputs[0]);
  auto* y = static_cast<To*>(output);
  for (int64_t i = 0; i < count; ++i) y[i] = ConvertElement<To>(x[i]);
}

}  // namespace

RowFunction FindScalarRow(Function function, DType dtype) {
#define WEIR_FINDER(enumerator, ...) RowFor<Function::enumerator>,
  static constexpr RowFunction (*kFinders[])(DType) = {WEIR_ELEMENTWISE_FUNCTIONS(WEIR_FINDER)};
#undef WEIR_FINDER
  return kFinders[static_cast<size_t>(function)](dtype);
}

RowFunction FindCastRow(DType from, DType to) {
  return VisitDType(from, [to]<typename From>() {
    return VisitDType(to, []<typename To>() -> RowFunction { return CastRow<From, To>; });
  });
}

}  // namespace weir::cpu
