#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/passes/graph.h"
#include "framework/storage.h"
#include "weir/profile.h"

namespace weir {

// A persistable or a constant, for the memory profile. This does not keep it alive.
struct ListedWeight {
  std::string name;
  std::weak_ptr<Storage> storage;
  size_t bytes = 0;
  MemoryCategory category = MemoryCategory::kParameter;
};

// Appends the graph's constants and attribute tensors. One that is listed twice counts once.
void ListConstants(const Graph& graph, std::vector<ListedWeight>& weights);
// Appends the persistables that the graph updates, which are the last inputs of its block 0.
void ListState(const Graph& graph, const std::vector<Tensor>& state,
               std::vector<ListedWeight>& weights);

}  // namespace weir
