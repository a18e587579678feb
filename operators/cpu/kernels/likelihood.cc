#include "operators/cpu/kernels/likelihood.h"

#include <string>

#include "weir/error.h"

namespace weir::cpu {
namespace {

template <typename T>
void Compute(const NegativeLogLikelihood::Params& p, const KernelArgs& args) {
  const T* logarithms = args.input<T>(0);
  const int64_t count = p.outer * p.inner;
  double total = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t label = args.input<int64_t>(1)[i];
    if (label < 0 || label >= p.classes) {
      throw Error("label " + std::to_string(i) + " is " + std::to_string(label) +
                  ", but there are " + std::to_string(p.classes) + " classes. Number them from 0.");
    }
    total -= logarithms[(i / p.inner * p.classes + label) * p.inner + i % p.inner];
  }
  *args.output<T>() = static_cast<T>(total / static_cast<double>(count));
}

}  // namespace

void NegativeLogLikelihood::Run(const KernelArgs& args) const {
  params_.dtype == DType::kF32 ? Compute<float>(params_, args) : Compute<double>(params_, args);
}

}  // namespace weir::cpu
