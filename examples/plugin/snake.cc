// The op snake(x) = x + sin²(alpha x) / alpha, an activation for periodic signals.

#include <cmath>

#include "parts.h"

namespace example {
namespace {

constexpr int64_t kFlopsPerElement = 20;

class Snake : public weir::Kernel {
 public:
  static constexpr char kName[] = "Snake";
  struct Params {
    int64_t size = 0;
    float alpha = 1;
    int threads = 1;
  };

  explicit Snake(const Params& params) : params_(params) {}

  void Run(const weir::KernelArgs& args) const override {
    const auto* x = args.input<float>(0);
    auto* y = args.output<float>();
    weir::ParallelFor(params_.size, params_.threads, [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) {
        const float sine = std::sin(params_.alpha * x[i]);
        y[i] = x[i] + sine * sine / params_.alpha;
      }
    });
  }

 private:
  Params params_;
};

void InferSnake(weir::InferContext& context) {
  if (context.number("alpha") == 0) throw weir::Error("alpha is 0. Give it a frequency.");
  context.SetOutput(context.CommonFloatDType(), context.dims(0));
}

// Arithmetic on terms writes ordinary ops, so the gradient needs no kernel.
void SnakeGradient(weir::GradContext& context) {
  const weir::Term slope = (context.input(0) * (2 * context.number("alpha"))).Call("sin") + 1;
  context.Accumulate(0, context.output_grad() * slope);
}

}  // namespace

weir::OpDef SnakeOp() {
  return {.name = "snake",
          .inputs = {{.name = "x"}},
          .attributes = {{.name = "alpha", .default_value = 1.0}},
          .infer = InferSnake,
          .flops = [](const weir::Problem& p) { return kFlopsPerElement * p.output().size(); },
          .gradient = SnakeGradient};
}

weir::KernelChoice ChooseSnake(const weir::Problem& problem) {
  // Weir then computes f16 and bf16 in f32.
  if (problem.dtype() != weir::DType::kF32) return weir::Decline("needs f32");
  const int64_t size = problem.output().size();
  return weir::InPlace(weir::Accept<Snake>({
      .size = size,
      .alpha = static_cast<float>(problem.number("alpha")),
      .threads = weir::ThreadsFor(kFlopsPerElement * size, problem.threads),
  }));
}

}  // namespace example
