#include "framework/passes/size_origins.h"

#include <algorithm>

namespace weir {

const SizeOrigins::Origin* SizeOrigins::Find(const Dim& dim) const {
  const auto found = origins_.find(dim.name());
  return found != origins_.end() && is_available_(found->second.variable) ? &found->second
                                                                          : nullptr;
}

void SizeOrigins::Offer(const std::string& variable, const Dims& dims) {
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (dims[axis].is_named() && Find(dims[axis]) == nullptr) {
      origins_[dims[axis].name()] = {variable, axis};
    }
  }
}

std::optional<Op> SizeOrigins::Express(const Op& op, const Facts& output) const {
  const TensorType& type = output.type;
  if (!output.elements || type.dtype != DType::kI64 || !type.dims || type.dims->size() > 1) {
    return std::nullopt;
  }
  std::vector<std::string> tensors;
  Attribute::Ints inputs;
  Attribute::Ints numbers;
  for (const Dim& element : *output.elements) {
    if (element.is_number()) {
      inputs.push_back(-1);
      numbers.push_back(element.value());
      continue;
    }
    const Origin* origin = Find(element);
    if (origin == nullptr) return std::nullopt;
    inputs.push_back(std::ranges::find(tensors, origin->variable) - tensors.begin());
    numbers.push_back(origin->axis);
    if (inputs.back() == std::ssize(tensors)) tensors.push_back(origin->variable);
  }
  Op replacement = op;
  replacement.type = kDimensionsOp;
  replacement.inputs = tensors;
  replacement.attributes = {
      {"inputs", inputs}, {"numbers", numbers}, {"scalar", type.dims->empty()}};
  return replacement;
}

}  // namespace weir
