#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/dtype.h"

namespace weir::onnx_import {

// The tensors that stand for a value of a graph. A Program has no sequences and no optionals.
struct Bundle {
  enum class Form : uint8_t {
    // The one part is the value.
    kTensor,
    // A sequence whose items are the parts.
    kList,
    // A sequence of slices. The parts are the whole, and the bounds of the slices along `axis`.
    kCut,
    // Any sequence. The parts are the elements of all items as one vector, and a table that has a
    // row for each item: its rank, and then its sizes, filled up with ones.
    kPacked,
  };

  bool is_sequence() const { return form != Form::kTensor; }
  bool is_optional() const { return !present.empty(); }
  bool is_plain() const { return !is_sequence() && !is_optional(); }

  Form form = Form::kTensor;
  std::vector<std::string> parts;
  // Of a sequence's items.
  DType dtype = DType::kUnknown;
  int64_t axis = 0;
  bool keeps_axis = true;
  // For an optional, a bool that says whether the parts mean anything.
  std::string present;
};

}  // namespace weir::onnx_import
