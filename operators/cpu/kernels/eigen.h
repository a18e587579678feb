#pragma once

// Weir's kernels bring their own threads.
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>

namespace weir::cpu {

template <typename T>
auto ArrayAt(T* data, int64_t size) {
  using Array = Eigen::Array<std::remove_const_t<T>, Eigen::Dynamic, 1>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Array, Array>>(data, size);
}

template <typename T>
auto StridedArrayAt(T* data, int64_t size, int64_t stride) {
  using Array = Eigen::Array<std::remove_const_t<T>, Eigen::Dynamic, 1>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Array, Array>, Eigen::Unaligned,
                    Eigen::InnerStride<>>(data, size, Eigen::InnerStride<>(stride));
}

}  // namespace weir::cpu
