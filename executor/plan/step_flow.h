#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/problem.h"
#include "platform/runtime/kernel.h"
#include "weir/profile.h"

namespace weir {

struct Binding;

// What one step does to memory. A binding has these only if memory is profiled.
struct StepFlow {
  struct Argument {
    std::string name;
    // 0 for an input that is left out or whose elements are not read.
    size_t bytes = 0;
    bool is_packed = false;
    bool is_updated = false;
    // Whether its part of the arena is free after the step.
    bool is_last_use = false;
    // Of a constant's elements, or its packed ones.
    std::weak_ptr<const void> owner;
  };

  // In the order of the kernel's arguments.
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  // Set if the step only gives its first input this other name.
  std::string view;
  // Whether the output is the input, taken out of the way of an update.
  bool moves = false;
  MemoryCategory category = MemoryCategory::kActivation;
};

constexpr bool IsOptimizer(OpRole role) {
  return role == OpRole::kOptimize || role == OpRole::kLrSched || role == OpRole::kOptimizeLrSched;
}

StepFlow DescribeFlow(const Problem& problem, const Kernel& kernel);

// Fills in the last uses and the owners, once the binding has placed its tensors.
void CompleteFlow(Binding& binding);

}  // namespace weir
