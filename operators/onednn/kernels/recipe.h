#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <optional>
#include <vector>

#include "operators/common/epilogue.h"
#include "operators/common/window.h"
#include "operators/onednn/kernels/format.h"
#include "platform/onednn/engine.h"

// What the kernels use to describe their primitives in oneDNN's terms.
namespace weir::onednn {

using Dims = dnnl::memory::dims;
using MemoryDesc = dnnl::memory::desc;

inline constexpr auto kF32 = dnnl::memory::data_type::f32;
inline constexpr auto kInference = dnnl::prop_kind::forward_inference;
inline constexpr auto kTraining = dnnl::prop_kind::forward_training;

struct Recipe {
  static constexpr int kUnused = DNNL_ARG_UNDEF;
  static constexpr size_t kWeightsInput = 1;

  dnnl::primitive_desc_base primitive;
  // For each input of the op, the DNNL_ARG_* that it is passed as.
  std::vector<int> arguments;
  // The same for its outputs.
  std::vector<int> results = {DNNL_ARG_DST};
  // How the weights lie in their tensor, if the primitive was free to choose another format.
  std::optional<MemoryDesc> stored_weights;
  bool constant_weights = false;
  // The primitive adds to its output, which must hold the residual first.
  bool residual = false;
  // How the result must lie in its tensor, if the primitive was free to choose another format.
  std::optional<MemoryDesc> stored_result;
  // The forward pass that turns the second input into the workspace that the primitive reads.
  std::optional<dnnl::primitive_desc_base> forward;
};

// Strict f32 arithmetic in the caller's scratch memory, followed by the epilogue's post-ops.
dnnl::primitive_attr AttributesFor(const Epilogue& epilogue = {});

// For a convolution or a matmul.
Recipe ProductRecipe(const dnnl::primitive_desc_base& primitive, const Epilogue& epilogue);

MemoryDesc RowMajor(const Dims& dims);
// Leaves the format to the primitive.
MemoryDesc AnyFormat(const Dims& dims);
// Of rank 4 or 5.
MemoryDesc Images(const Dims& dims, Format format);

// A window as oneDNN takes it: with two axes, or three if it has depth.
struct WindowDims {
  explicit WindowDims(const Window& window);

  Dims input, output, kernel, strides, gaps, pad_begin, pad_end;
};

Dims Join(Dims first, const Dims& second);

struct Eltwise {
  dnnl::algorithm algorithm;
  float alpha = 0;
  float beta = 0;
};

// Nothing if oneDNN does not have the function.
std::optional<Eltwise> EltwiseOf(const FunctionCall& call);

}  // namespace weir::onednn
