#include "tools/cli/random_values.h"

#include <numbers>
#include <vector>

#include "platform/runtime/convert.h"

namespace weir::cli {
namespace {

template <typename Source>
Tensor Generate(DType dtype, const Shape& shape, const Source& next) {
  Tensor tensor = Tensor::Uninitialized(dtype, shape);
  VisitDType(dtype, [&]<typename T>() {
    for (T& element : tensor.mutable_values<T>()) element = ConvertElement<T>(next());
  });
  return tensor;
}

}  // namespace

RandomValues::RandomValues(int64_t seed, std::string_view name) {
  std::vector<uint32_t> words = {static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
  for (const char letter : name) words.push_back(static_cast<unsigned char>(letter));
  std::seed_seq sequence(words.begin(), words.end());
  engine_.seed(sequence);
}

Tensor RandomValues::Normal(DType dtype, const Shape& shape, double mean, double deviation) {
  return Generate(dtype, shape, [&] {
    // The sum of four uniform numbers from [0, 1] has mean 2 and variance 1/3.
    const uint64_t bits = engine_();
    double sum = 0;
    for (int shift = 0; shift < 64; shift += 16) sum += ((bits >> shift) & 0xffff) / 65535.0;
    return mean + deviation * (sum - 2) * std::numbers::sqrt3;
  });
}

Tensor RandomValues::Indices(DType dtype, const Shape& shape, int64_t limit) {
  // As a double, an index saturates where the dtype is too narrow for the table, and cannot wrap.
  return Generate(dtype, shape, [&] { return static_cast<double>(engine_() % limit); });
}

Tensor Ones(DType dtype, const Shape& shape) {
  return Generate(dtype, shape, [] { return 1.0; });
}

}  // namespace weir::cli
