#include "operators/onednn/library.h"

#include <fmt/format.h>

#include <limits>
#include <utility>

#include "operators/onednn/choose.h"
#include "platform/onednn/version.h"
#include "weir/error.h"

namespace weir::onednn {
namespace {

// Parts of oneDNN count elements in 32 bits.
constexpr int64_t kMaxElements = std::numeric_limits<int32_t>::max();

KernelChoice ChooseChecked(const KernelFactory& factory, const Problem& p) {
  if (p.inputs.size() > PrimitiveKernel::kMaxInputs) {
    return Decline(fmt::format("takes at most {} inputs", PrimitiveKernel::kMaxInputs));
  }
  int64_t largest = p.output().size();
  for (size_t i = 0; i < p.inputs.size(); ++i) {
    if (!p.has_input(i)) continue;
    const Operand& input = p.inputs[i];
    if (input.dtype != DType::kF32) {
      return Decline(fmt::format("needs f32, not {}", ToString(input.dtype)));
    }
    if (input.size() == 0) return Decline("an input has no elements");
    largest = std::max(largest, input.size());
  }
  if (largest > kMaxElements) return Decline("a tensor has 2^31 elements or more");
  try {
    return factory(p);
  } catch (const Error& error) {
    // The cause without the remedy, which is what the planner does next.
    const std::string message = error.what();
    return Decline(message.substr(0, message.rfind(". ")));
  }
}

}  // namespace

KernelLibrary MakeLibrary() {
  KernelLibrary library{.name = kOneDnnLibrary, .version = VersionText(), .claim = ClaimFor};
  AddElementwiseKernels(library);
  AddProductKernels(library);
  AddStatisticsKernels(library);
  AddSources(library);
  for (auto& [op_type, factories] : library.factories) {
    for (KernelFactory& factory : factories) {
      factory = std::bind_front(ChooseChecked, std::move(factory));
    }
  }
  return library;
}

}  // namespace weir::onednn
