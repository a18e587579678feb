#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "framework/formats/bytes.h"
#include "operators/import/onnx.h"
#include "operators/import/onnx/graph.h"
#include "weir/model.h"

namespace weir::onnx_import {

// How a trained model differs from its source, in the source's own terms.
struct Changes {
  struct Rewiring {
    NodeOrigin node;
    size_t input;
    std::string tensor;
  };

  // The elements of each initializer, and of each Constant or Identity node that is a persistable.
  std::map<ValueOrigin, Tensor> tensors;
  // For the main graph, and the inputs of nodes that read them in place of others.
  std::map<std::string, Tensor> new_tensors;
  std::vector<Rewiring> rewirings;
  // What is known of the values whose shapes may have changed.
  std::map<ValueOrigin, TensorType> types;
  // The other files that the source is made of.
  std::set<std::filesystem::path> data_files;
};

// Throws if the two differ in more than their stored tensors.
Changes FindChanges(const Model& trained, const ByteSource& source, const TypeOf& type_of);

// If the tensors take more than `max_embedded_bytes`, the large ones go to a new file beside
// `path`.
void WriteChanged(const ByteSource& source, const Changes& changes,
                  const std::filesystem::path& path, size_t max_embedded_bytes);

}  // namespace weir::onnx_import
