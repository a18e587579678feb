#include "framework/convert_checked.h"

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "framework/tensor_values.h"
#include "platform/fail.h"

namespace weir {
namespace {

// The name in NumPy of the dtype, or for bf16 of the one to store it as.
std::string NumpyName(DType dtype) {
  if (dtype == DType::kBool) return "bool";
  if (dtype == DType::kBF16) return "float32";
  const char letter = ToString(dtype).front();
  const char* integer = letter == 'u' ? "uint" : "int";
  return fmt::format("{}{}", letter == 'f' ? "float" : integer, 8 * SizeOf(dtype));
}

// Converts through `Wide`, which holds every value of the tensor, and looks at what comes back.
template <typename Wide>
Tensor ConvertThrough(const Tensor& tensor, DType dtype) {
  const std::vector<Wide> before = ValuesAs<Wide>(tensor);
  const Tensor converted = TensorOf(dtype, tensor.shape(), before);
  const std::vector<Wide> after = ValuesAs<Wide>(converted);
  // Between signed and unsigned types, a value can wrap there and back again.
  const bool is_signed = ToString(dtype).front() == 'i';
  const std::vector<int64_t> signs =
      is_signed ? ValuesAs<int64_t>(converted) : std::vector<int64_t>();
  for (size_t i = 0; i < before.size(); ++i) {
    bool fits = false;
    if constexpr (std::is_floating_point_v<Wide>) {
      fits = std::isfinite(before[i]) == std::isfinite(after[i]);
    } else {
      fits = before[i] == after[i] && std::cmp_less(before[i], 0) == (is_signed && signs[i] < 0);
    }
    if (fits) continue;
    Fail("{}{} does not fit in {}. Give {}.", before[i],
         before.size() > 1 ? fmt::format(" (element {})", i) : "", ToString(dtype),
         dtype == DType::kBool ? "only 0 and 1" : "values within that type's range");
  }
  return converted;
}

}  // namespace

Tensor ConvertChecked(const Tensor& tensor, DType dtype) {
  if (dtype == DType::kUnknown || dtype == tensor.dtype()) return tensor;
  if (IsFloat(dtype) != IsFloat(tensor.dtype())) {
    Fail(
        "it holds {}, but the model takes {}, and converting between floats and integers could "
        "hide a mistake. If the values are right, save them with .astype(\"{}\").",
        ToString(tensor.dtype()), ToString(dtype), NumpyName(dtype));
  }
  if (IsFloat(dtype)) return ConvertThrough<double>(tensor, dtype);
  if (tensor.dtype() == DType::kU64) return ConvertThrough<uint64_t>(tensor, dtype);
  return ConvertThrough<int64_t>(tensor, dtype);
}

}  // namespace weir
