#include "executor/tuner/candidates.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "executor/plan/choose_kernel.h"
#include "executor/plan/constant_folding.h"
#include "executor/tuner/tuning_table.h"
#include "framework/tensor_values.h"

namespace weir {
namespace {

constexpr double kTolerance = 1e-4;

bool TensorsAgree(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) return false;
  const std::vector<double> got = ValuesAs<double>(actual);
  const std::vector<double> wanted = ValuesAs<double>(expected);
  double largest = 0;
  for (const double value : wanted) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return std::ranges::equal(got, wanted, [&](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= kTolerance * largest;
  });
}

std::vector<Tensor> SeededValues(const std::vector<Operand>& inputs) {
  std::vector<Tensor> values;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): verdicts must repeat.
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (const Operand& input : inputs) {
    if (input.dtype == DType::kUnknown || input.constant.defined()) {
      values.push_back(input.constant);
      continue;
    }
    std::vector<float> elements(input.size());
    std::ranges::generate(elements, [&] { return uniform(random); });
    values.push_back(TensorOf(input.dtype, input.shape, elements));
  }
  return values;
}

Preference Asking(const std::string& candidate) {
  return {.advice = std::make_shared<const KernelAdvice>(
              [candidate](const Problem& /*problem*/) { return candidate; })};
}

}  // namespace

bool Agree(std::span<const Tensor> actual, std::span<const Tensor> expected) {
  return std::ranges::equal(actual, expected, TensorsAgree);
}

Candidates VerifiedCandidates(const Problem& problem, const OpRegistry& ops,
                              const KernelRegistry& kernels) {
  const auto kernel_of = [&](const Preference& preference) {
    UniqueNames names(nullptr);
    const Decision decision = ChooseKernel(problem, preference, kernels, names);
    return decision.choice.kernel ? decision.library + " " + decision.choice.text : "";
  };
  Candidates candidates{.automatic = kernel_of({})};
  if (candidates.automatic.empty()) return candidates;

  std::set<std::string> seen = {candidates.automatic};
  std::vector<Tensor> values;
  std::vector<Tensor> expected;
  for (const std::string& name : kernels.CandidatesFor(problem.op().type)) {
    const std::string kernel = kernel_of(Asking(name));
    if (!seen.insert(kernel).second) continue;
    if (expected.empty()) {
      values = SeededValues(problem.inputs);
      expected = EvaluateAs(problem, {kCpuLibrary}, values, ops, kernels);
    }
    if (Agree(EvaluateAs(problem, Asking(name), values, ops, kernels), expected)) {
      candidates.others[name] = kernel;
    } else {
      candidates.rejected.push_back(fmt::format("{} is off by over {} of the largest result in {}",
                                                kernel, kTolerance, ProblemKey(problem)));
    }
  }
  return candidates;
}

}  // namespace weir
