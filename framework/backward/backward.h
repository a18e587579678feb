#pragma once

#include <string>
#include <vector>

#include "framework/passes/rewrite.h"
#include "weir/training.h"

namespace weir {

// Gives the Folder that works on a graph.
using FolderFactory = std::function<Folder(const Graph&)>;

// AppendBackward, for a verified program and names that are variables of its block 0.
//
// It differentiates a copy in which the composites that an exporter wrote out are single ops again.
// So the new ops read only a composite's inputs and its output, and the planner can still fuse it.
std::vector<Gradient> AppendBackward(Model& model, const std::string& loss,
                                     const BackwardOptions& options, const OpRegistry& ops,
                                     const Fusions& fusions, const FolderFactory& make_folder);

}  // namespace weir
