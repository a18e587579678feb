#include "weir/tensor_type.h"

#include "platform/strings.h"

namespace weir {

TensorType TensorType::Of(DType element_type, const Shape& shape) {
  return {element_type, Dims(shape.begin(), shape.end())};
}

std::optional<Shape> TensorType::shape() const {
  if (!dims) return std::nullopt;
  Shape sizes;
  for (const Dim& dim : *dims) {
    if (!dim.is_number()) return std::nullopt;
    sizes.push_back(dim.value());
  }
  return sizes;
}

std::string ToString(const Dim& dim) {
  if (dim.is_number()) return std::to_string(dim.value());
  return dim.is_named() ? Printable(dim.name()) : "?";
}

std::string ToString(const Dims& dims) {
  std::string text = "[";
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (axis > 0) text += ", ";
    text += ToString(dims[axis]);
  }
  return text + "]";
}

std::string ToString(const TensorType& type) {
  return std::string(ToString(type.dtype)) + (type.dims ? ToString(*type.dims) : "[...]");
}

}  // namespace weir
