// The backend `sparse`, which multiplies by a pruned weight matrix and skips its zeros.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "parts.h"

namespace example {
namespace {

// y = x @ w, with x as [rows, inner] and w as [inner, columns].
class SparseMatmul : public weir::Kernel {
 public:
  static constexpr char kName[] = "SparseMatmul";
  struct Entry {
    int64_t inner = 0;
    int64_t column = 0;
    float value = 0;
  };
  struct Params {
    int64_t rows = 0;
    int64_t inner = 0;
    int64_t columns = 0;
    std::vector<Entry> entries;
  };

  explicit SparseMatmul(Params params) : params_(std::move(params)) {}

  size_t footprint_bytes() const override { return params_.entries.size() * sizeof(Entry); }

  void Run(const weir::KernelArgs& args) const override {
    for (int64_t row = 0; row < params_.rows; ++row) {
      const float* x = args.input<float>(0) + row * params_.inner;
      float* y = args.output<float>() + row * params_.columns;
      std::fill_n(y, params_.columns, 0.0F);
      for (const Entry& entry : params_.entries) y[entry.column] += x[entry.inner] * entry.value;
    }
  }

 private:
  Params params_;
};

// Serves `matmul`, and `linear`, which is what Weir fuses it into. If a `linear` that does more is
// declined here under an override, Weir splits it up and asks again.
weir::KernelChoice ChooseSparse(const weir::Problem& problem) {
  const bool is_linear = problem.op().type == "linear";
  if (problem.dtype() != weir::DType::kF32) return weir::Decline("needs f32");
  if (is_linear &&
      (problem.has_input(2) || problem.has_input(3) || !problem.text("activation").empty())) {
    return weir::Decline("adds no bias, residual or activation");
  }
  if (problem.flag("transpose_b") || (!is_linear && problem.flag("transpose_a"))) {
    return weir::Decline("takes no transposed operand");
  }
  const weir::Tensor& weights = problem.inputs[1].constant;
  if (!weights.defined() || weights.shape().rank() != 2) {
    return weir::Decline("needs a constant matrix on the right");
  }

  const int64_t columns = weights.shape()[1];
  SparseMatmul::Params params = {
      .rows = problem.output().size() / columns, .inner = weights.shape()[0], .columns = columns};
  const std::span<const float> values = weights.values<float>();
  for (int64_t i = 0; i < weights.size(); ++i) {
    if (values[i] != 0) params.entries.push_back({i / columns, i % columns, values[i]});
  }
  return weir::Accept<SparseMatmul>(params);
}

}  // namespace

// It has no `claim`, so it serves an op only where an override or a tuning says so.
weir::KernelLibrary SparseLibrary() {
  weir::KernelLibrary library = {.name = "sparse", .version = "1.0"};
  library.Add("matmul", ChooseSparse);
  library.Add("linear", ChooseSparse);
  return library;
}

}  // namespace example
