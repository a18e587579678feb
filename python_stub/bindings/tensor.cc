// Tensors as arrays and back. NumPy has no bf16, so those elements cross as u16.

#include "weir/tensor.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <utility>

#include "python_stub/bindings/parts.h"
#include "weir/error.h"

namespace weir::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr std::array<std::pair<DType, Code>, 13> kCodes = {{
    {DType::kF32, Code::Float},
    {DType::kF64, Code::Float},
    {DType::kF16, Code::Float},
    {DType::kBF16, Code::Bfloat},
    {DType::kI8, Code::Int},
    {DType::kI16, Code::Int},
    {DType::kI32, Code::Int},
    {DType::kI64, Code::Int},
    {DType::kU8, Code::UInt},
    {DType::kU16, Code::UInt},
    {DType::kU32, Code::UInt},
    {DType::kU64, Code::UInt},
    {DType::kBool, Code::Bool},
}};

nb::dlpack::dtype ToDlpack(DType dtype) {
  const Code code = std::ranges::find(kCodes, dtype, &std::pair<DType, Code>::first)->second;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * SizeOf(dtype)), 1};
}

nb::dlpack::dtype ToNumpy(DType dtype) {
  return ToDlpack(dtype == DType::kBF16 ? DType::kU16 : dtype);
}

DType FromDlpack(nb::dlpack::dtype wanted) {
  for (const auto& [dtype, code] : kCodes) {
    if (ToDlpack(dtype) == wanted) return dtype;
  }
  throw Error("Weir has no such element type. Convert it to floats, integers or bools.");
}

template <typename T>
nb::capsule OwnerOf(const T& value) {
  return {new T(value), [](void* held) noexcept { delete static_cast<T*>(held); }};
}

Tensor Borrow(const nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>& array,
              const std::string& dtype_name) {
  const DType dtype = ParseDType(dtype_name).value();
  if (array.dtype() != ToNumpy(dtype)) throw nb::type_error("the array has another dtype.");
  return Tensor::Borrow(dtype, Shape(std::span(array.shape_ptr(), array.ndim())), array.data());
}

nb::object ToArray(Tensor& tensor) {
  const std::vector<size_t> sizes(tensor.shape().begin(), tensor.shape().end());
  return nb::ndarray<nb::numpy>(tensor.mutable_data(), sizes.size(), sizes.data(), OwnerOf(tensor),
                                nullptr, ToNumpy(tensor.dtype()))
      .cast();
}

// As numpy.from_dlpack, which refuses bf16. Returns the array and the name of its dtype.
nb::tuple ViewDlpack(const nb::ndarray<nb::ro>& array) {
  if (array.device_type() != nb::device::cpu::value &&
      array.device_type() != nb::device::cuda_host::value) {
    throw Error("it is not in the CPU's memory. Move it there.");
  }
  const DType dtype = FromDlpack(array.dtype());
  const std::vector<size_t> sizes(array.shape_ptr(), array.shape_ptr() + array.ndim());
  nb::ndarray<nb::numpy, nb::ro> view(array.data(), sizes.size(), sizes.data(), OwnerOf(array),
                                      array.stride_ptr(), ToNumpy(dtype));
  return nb::make_tuple(view.cast(), std::string(ToString(dtype)));
}

}  // namespace

void BindTensor(nb::module_& module) {
  // The library's copies of a borrowing tensor do not keep the array alive. Only this object does.
  nb::class_<Tensor>(module, "Tensor")
      .def_static("borrow", &Borrow, nb::keep_alive<0, 1>())
      .def_prop_ro("dtype",
                   [](const Tensor& tensor) { return std::string(ToString(tensor.dtype())); })
      .def("clone", &Tensor::Clone)
      .def("to_array", &ToArray);
  module.def("view_dlpack", &ViewDlpack);
}

}  // namespace weir::python
