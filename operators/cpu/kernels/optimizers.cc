#include "operators/cpu/kernels/optimizers.h"

#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

#include "operators/cpu/kernels/elementwise.h"
#include "operators/cpu/kernels/simd.h"
#include "platform/runtime/parallel.h"
#include "platform/runtime/visit_dtype.h"

namespace weir::cpu {
namespace {

UpdateFactors FactorsOf(const ParameterUpdate::Params& params, const KernelArgs& args) {
  using enum ParameterUpdate::Kind;
  const double rate = *args.input<double>(2);
  UpdateFactors factors{
      .gradient_scale = params.scale_input != 0 ? *args.input<double>(params.scale_input) : 1,
      .penalty = params.kind == kAdamW ? 0 : params.weight_decay,
      .shrink = params.kind == kAdamW ? 1 - rate * params.weight_decay : 1,
      .rate = rate,
      .beta1 = params.beta1,
      .beta2 = params.beta2,
      .epsilon = params.epsilon};
  if (params.kind == kAdam || params.kind == kAdamW) {
    const auto step = static_cast<double>(*args.input<int64_t>(5));
    factors.rate /= 1 - std::pow(params.beta1, step);
    factors.root_scale = 1 / std::sqrt(1 - std::pow(params.beta2, step));
  }
  return factors;
}

void Update(const UpdateFactors& factors, const UpdateRow<float>& row) {
  Simd().update(factors, row);
}

void Update(const UpdateFactors& f, const UpdateRow<double>& row) {
  for (int64_t i = 0; i < row.count; ++i) {
    const double gradient = f.gradient_scale * row.gradient[i] + f.penalty * row.parameter[i];
    double direction = gradient;
    if (row.moment2 != nullptr) {
      row.moment1[i] = f.beta1 * row.moment1[i] + (1 - f.beta1) * gradient;
      row.moment2[i] = f.beta2 * row.moment2[i] + (1 - f.beta2) * gradient * gradient;
      direction = row.moment1[i] / (std::sqrt(row.moment2[i]) * f.root_scale + f.epsilon);
    } else if (row.moment1 != nullptr) {
      direction = row.moment1[i] = f.beta1 * row.moment1[i] + gradient;
    }
    row.parameter[i] = f.shrink * row.parameter[i] - f.rate * direction;
  }
}

double SumOfSquares(const float* x, int64_t count) { return Simd().sum_of_squares(x, count); }

double SumOfSquares(const double* x, int64_t count) {
  return std::inner_product(x, x + count, x, 0.0);
}

}  // namespace

void ParameterUpdate::Run(const KernelArgs& args) const {
  const UpdateFactors factors = FactorsOf(params_, args);
  const bool has_moment1 = params_.kind != Kind::kSgd;
  const bool has_moment2 = has_moment1 && params_.kind != Kind::kMomentum;
  const int threads = ThreadsFor(2 * params_.count, params_.threads);
  VisitFloat(params_.dtype, [&]<typename T>() {
    ParallelFor(params_.count, threads, [&](int64_t begin, int64_t end, int /*thread*/) {
      Update(factors,
             UpdateRow<T>{args.updated<T>(0) + begin, args.input<T>(1) + begin,
                          has_moment1 ? args.updated<T>(3) + begin : nullptr,
                          has_moment2 ? args.updated<T>(4) + begin : nullptr, end - begin});
    });
  });
}

void Accumulate::Run(const KernelArgs& args) const {
  const auto [clears, dtype, count, threads] = params_;
  const size_t size = SizeOf(dtype);
  if (count == 0) return;
  if (clears) {
    std::memset(args.updated<void>(0), 0, count * size);
    return;
  }
  const RowFunction add = FindRow(Function::kAdd, dtype, dtype, count);
  ParallelFor(count, ThreadsFor(count, threads), [&](int64_t begin, int64_t end, int /*thread*/) {
    std::byte* total = args.updated<std::byte>(0) + begin * size;
    const void* const terms[] = {total, args.input<std::byte>(1) + begin * size};
    add(terms, total, end - begin, {Function::kAdd});
  });
}

void LearningRateSchedule::Run(const KernelArgs& args) const {
  const auto step = static_cast<double>(std::max<int64_t>(*args.input<int64_t>(0), 1));
  const auto warmup = static_cast<double>(params_.warmup_steps);
  double share = 1;
  if (step <= warmup) {
    share = step / warmup;
  } else if (params_.decay != Decay::kNone) {
    const auto length = static_cast<double>(params_.total_steps - params_.warmup_steps);
    const double done = std::min((step - 1 - warmup) / length, 1.0);
    share =
        params_.decay == Decay::kLinear ? 1 - done : (1 + std::cos(std::numbers::pi * done)) / 2;
  }
  *args.output<double>() = params_.learning_rate * share;
}

ClipFactor::ClipFactor(const Params& params) : params_(params) {
  constexpr int64_t kPieceElements = 1 << 16;
  for (size_t input = 0; input < params.inputs.size(); ++input) {
    const int64_t count = params.inputs[input].count;
    elements_ += count;
    for (int64_t begin = 0; begin < count; begin += kPieceElements) {
      pieces_.push_back({input, begin, std::min(kPieceElements, count - begin)});
    }
  }
}

void ClipFactor::Run(const KernelArgs& args) const {
  auto* sums = static_cast<double*>(args.scratch);
  ParallelFor(std::ssize(pieces_), ThreadsFor(elements_, params_.threads),
              [&](int64_t first, int64_t last, int /*thread*/) {
                for (int64_t i = first; i < last; ++i) {
                  const Piece& piece = pieces_[i];
                  sums[i] = VisitFloat(params_.inputs[piece.input].dtype, [&]<typename T>() {
                    return SumOfSquares(args.input<T>(piece.input) + piece.begin, piece.count);
                  });
                }
              });
  const double norm = std::sqrt(std::accumulate(sums, sums + pieces_.size(), 0.0));
  *args.output<double>() = std::min(params_.max_norm / (norm + 1e-6), 1.0);
}

}  // namespace weir::cpu
