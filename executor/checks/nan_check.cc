#include "executor/checks/nan_check.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "executor/checks/difference.h"
#include "framework/storage.h"
#include "platform/fail.h"
#include "platform/runtime/convert.h"
#include "platform/strings.h"

namespace weir {
namespace {

struct Census {
  int64_t nans = 0;
  int64_t infinities = 0;
  // Positions of the first of each.
  int64_t first_nan = 0;
  int64_t first_infinity = 0;
  // Of the finite elements.
  double min = HUGE_VAL;
  double max = -HUGE_VAL;
};

// Takes in as many of the first values as it can, if they are all finite, and returns their count.
// Independent lanes let the compiler use vectors.
int64_t SurveyQuickly(std::span<const float> values, Census& census) {
  constexpr int64_t kLanes = 8;
  const int64_t count = std::ssize(values) / kLanes * kLanes;
  std::array<float, kLanes> least;
  std::array<float, kLanes> most;
  // Only NaN and infinity times zero are not zero.
  std::array<float, kLanes> zeros{};
  least.fill(HUGE_VALF);
  most.fill(-HUGE_VALF);
  for (int64_t first = 0; first < count; first += kLanes) {
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const float value = values[first + lane];
      least[lane] = value < least[lane] ? value : least[lane];
      most[lane] = value > most[lane] ? value : most[lane];
      zeros[lane] += value * 0;
    }
  }
  if (std::ranges::count(zeros, 0) < kLanes) return 0;
  census.min = std::ranges::min(least);
  census.max = std::ranges::max(most);
  return count;
}

Census CensusOf(const Tensor& tensor) {
  Census census;
  const int64_t done =
      tensor.dtype() == DType::kF32 ? SurveyQuickly(tensor.values<float>(), census) : 0;
  VisitDType(tensor.dtype(), [&]<typename T>() {
    const std::span<const T> values = tensor.values<T>();
    for (int64_t i = done; i < std::ssize(values); ++i) {
      const auto value = ConvertElement<double>(values[i]);
      if (std::isfinite(value)) {
        census.min = std::min(census.min, value);
        census.max = std::max(census.max, value);
      } else if (std::isnan(value)) {
        if (census.nans++ == 0) census.first_nan = i;
      } else if (census.infinities++ == 0) {
        census.first_infinity = i;
      }
    }
  });
  return census;
}

bool IsFinite(const Tensor& tensor) {
  if (!IsFloat(tensor.dtype())) return true;
  const Census census = CensusOf(tensor);
  return census.nans + census.infinities == 0;
}

std::string DescribeInput(const WatchedOperand& input, const Tensor& value, const Census& census) {
  std::string text = fmt::format("\n  {} {}:", Quoted(input.name), ToString(value));
  if (census.min <= census.max) text += fmt::format(" {:.6g} to {:.6g},", census.min, census.max);
  if (census.nans > 0) text += fmt::format(" {} NaN,", census.nans);
  if (census.infinities > 0) text += fmt::format(" {} infinite,", census.infinities);
  text.pop_back();
  return text;
}

class Inspection {
 public:
  // Made before the kernel runs, to look at the inputs that it will overwrite.
  Inspection(const WatchedStep& step, const KernelArgs& args)
      : step_(step), args_(args), before_(step.inputs.size()) {
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      const WatchedOperand& input = step.inputs[i];
      const bool in_place = !step.outputs.empty() && args.outputs[0] == args.inputs[input.index];
      if (in_place || input.updated) before_[i] = CensusOf(ValueOf(input));
    }
  }

  void Check(const WatchedOperand& result, const void* data) const {
    if (IsFinite(result.AsStored(data))) return;
    const Tensor value = result.RowMajorCopy(data);
    const Census found = CensusOf(value);
    const bool is_nan = found.nans > 0;
    std::string inputs;
    std::string carrier;
    for (size_t i = 0; i < step_.inputs.size(); ++i) {
      const Tensor input = ValueOf(step_.inputs[i]);
      const Census census = before_[i] ? *before_[i] : CensusOf(input);
      if (!is_nan && census.infinities > 0) return;
      if (census.nans > 0 && carrier.empty()) carrier = Quoted(step_.inputs[i].name);
      inputs += DescribeInput(step_.inputs[i], input, census);
    }
    Fail("FLAGS_check_nan_inf found {} in {} of the {} elements of {}, first at {}. {}{}",
         is_nan ? "NaN" : "an infinity", is_nan ? found.nans : found.infinities, value.size(),
         Quoted(result.name),
         IndexText(value.shape(), is_nan ? found.first_nan : found.first_infinity), Remedy(carrier),
         inputs);
  }

 private:
  Tensor ValueOf(const WatchedOperand& input) const {
    return input.unpacked.defined() ? Storage::Peek(input.unpacked)
                                    : input.AsStored(args_.inputs[input.index]);
  }

  std::string Remedy(const std::string& carrier) const {
    if (!carrier.empty()) {
      return carrier + " held NaN already, so check the feed, weight or constant behind that.";
    }
    if (step_.info.sources.size() == 1) return "Check what the op is given:";
    return "The step is fused; opt_level 0 (--opt-level 0) names the op. It is given:";
  }

  const WatchedStep& step_;
  const KernelArgs& args_;
  std::vector<std::optional<Census>> before_;
};

}  // namespace

bool NanCheck::AllowsFolding(const Tensor& result) const { return IsFinite(Storage::Peek(result)); }

void NanCheck::RunStep(const WatchedStep& step, const Kernel& kernel, const KernelArgs& args) {
  const Inspection inspection(step, args);
  kernel.Run(args);
  for (const WatchedOperand& output : step.outputs) {
    inspection.Check(output, args.outputs[output.index]);
  }
  for (const WatchedOperand& input : step.inputs) {
    if (input.updated) inspection.Check(input, args.inputs[input.index]);
  }
}

}  // namespace weir
