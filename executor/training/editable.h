#pragma once

#include "executor/plan/constant_folding.h"
#include "operators/adapt/adapt.h"
#include "operators/builtins.h"

namespace weir {

// Verifies the model first.
inline adapt::EditableModel MakeEditable(const Model& model) {
  Verify(model.program);
  return {model, [](const Op& op, std::span<const Tensor> inputs) {
            return Evaluate(op, inputs, KnownOps(), KnownKernels());
          }};
}

}  // namespace weir
