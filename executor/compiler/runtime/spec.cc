#include "executor/compiler/runtime/spec.h"

#include <utility>

namespace weir::compiled {

void Setup::Adopt(size_t index, const char* description, std::unique_ptr<const Kernel> kernel) {
  kernels_.resize(std::max(kernels_.size(), index + 1));
  kernels_[index] = {description, std::move(kernel)};
}

void Setup::AddWeight(size_t index, const WeightUse& use) {
  weights_.resize(std::max(weights_.size(), index + 1));
  weights_[index] = use;
}

void Step::operator()(size_t index, std::initializer_list<const void*> inputs,
                      std::initializer_list<void*> outputs) const {
  try {
    kernels[index].kernel->Run({inputs.begin(), outputs.begin(), scratch});
  } catch (const Error& error) {
    throw Error(std::string(kernels[index].description) + ": " + error.what());
  }
}

}  // namespace weir::compiled
