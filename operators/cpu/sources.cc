// How generated code constructs each kernel of the library.
#include "operators/cpu/chain_source.h"
#include "operators/cpu/kernels/all_reduce.h"
#include "operators/cpu/kernels/assign.h"
#include "operators/cpu/kernels/attention_grad.h"
#include "operators/cpu/kernels/batch_norm.h"
#include "operators/cpu/kernels/channelwise_gradients.h"
#include "operators/cpu/kernels/copy.h"
#include "operators/cpu/kernels/direct_conv.h"
#include "operators/cpu/kernels/dropout.h"
#include "operators/cpu/kernels/fill.h"
#include "operators/cpu/kernels/gather.h"
#include "operators/cpu/kernels/general_gradients.h"
#include "operators/cpu/kernels/general_products.h"
#include "operators/cpu/kernels/likelihood.h"
#include "operators/cpu/kernels/matmul.h"
#include "operators/cpu/kernels/normalization.h"
#include "operators/cpu/kernels/optimizers.h"
#include "operators/cpu/kernels/random.h"
#include "operators/cpu/kernels/ranking.h"
#include "operators/cpu/kernels/reduce.h"
#include "operators/cpu/kernels/require.h"
#include "operators/cpu/kernels/resample.h"
#include "operators/cpu/kernels/scatter.h"
#include "operators/cpu/kernels/vector_matmul.h"
#include "operators/cpu/kernels/winograd.h"
#include "operators/cpu/kernels/winograd_grad_weights.h"
#include "operators/cpu/library.h"
#include "operators/source_text.h"

namespace weir {

WEIR_SOURCE_ENUM(cpu::LearningRateSchedule::Decay, kNone, kLinear, kCosine)
WEIR_SOURCE_ENUM(cpu::Pad::Mode, kConstant, kEdge, kReflect, kWrap)
WEIR_SOURCE_ENUM(cpu::ParameterUpdate::Kind, kSgd, kMomentum, kAdam, kAdamW)
WEIR_SOURCE_ENUM(cpu::Reduce::Kind, kSum, kMean, kProduct, kMax, kMin, kArgMax, kArgMin)

WEIR_SOURCE_FIELDS(AxisTaps, axis, inputs, starts, positions, weights)
WEIR_SOURCE_FIELDS(cpu::StridedView::Axis, size, stride)
WEIR_SOURCE_FIELDS(cpu::StridedView, axes)
WEIR_SOURCE_FIELDS(cpu::Bucket, dtype, sizes)
WEIR_SOURCE_FIELDS(cpu::ChannelParams, rows, channels, epsilon, batch_statistics, threads)
WEIR_SOURCE_FIELDS(cpu::ClipFactor::Input, dtype, count)
WEIR_SOURCE_FIELDS(cpu::ConvParams, geometry, epilogue, prepacked, threads, backward, planar_input)
WEIR_SOURCE_FIELDS(cpu::ElementwiseChain::Input, dtype, view)
WEIR_SOURCE_FIELDS(cpu::HeadMatrices, starts, row_stride)
WEIR_SOURCE_FIELDS(cpu::Pad::Axis, output, front, first, kept, stride)
WEIR_SOURCE_FIELDS(cpu::Resample::Pass, outer, inner, taps)

WEIR_SOURCE_FIELDS(cpu::Accumulate::Params, clears, dtype, count, threads)
WEIR_SOURCE_FIELDS(cpu::Assign::Params, bytes)
WEIR_SOURCE_FIELDS(cpu::Attention::Params, heads, queries, keys, key_size, value_size, q, k, v, y,
                   mask, has_mask, scale, zero_nan_weights, threads)
WEIR_SOURCE_FIELDS(cpu::BatchNorm::Params, batch, channels, pixels, layout, epsilon, dtype, threads)
WEIR_SOURCE_FIELDS(cpu::ChannelSum::Params, planes, plane)
WEIR_SOURCE_FIELDS(cpu::ClipFactor::Params, inputs, max_norm, threads)
WEIR_SOURCE_FIELDS(cpu::CumulativeSum::Params, dtype, outer, size, inner, exclusive, reverse)
WEIR_SOURCE_FIELDS(cpu::Dropout::Params, dtype, count, ratio, seed, threads)
WEIR_SOURCE_FIELDS(cpu::Fill::Params, pattern, repeats)
WEIR_SOURCE_FIELDS(cpu::Gather::Params, table, indices, selected, run, element_size, index_size,
                   threads)
WEIR_SOURCE_FIELDS(cpu::GeneralConv::Params, geometry, bias, threads)
WEIR_SOURCE_FIELDS(cpu::GeneralConvGrad::Params, geometry, of_weights, dtype, threads)
WEIR_SOURCE_FIELDS(cpu::GeneralMatmul::Params, sizes, dtype, threads)
WEIR_SOURCE_FIELDS(cpu::Interleave::Params, rows, part_row_bytes, splits, threads)
WEIR_SOURCE_FIELDS(cpu::LearningRateSchedule::Params, learning_rate, decay, warmup_steps,
                   total_steps)
WEIR_SOURCE_FIELDS(cpu::Map::Params, call, operand, result, count)
WEIR_SOURCE_FIELDS(cpu::NegativeLogLikelihood::Params, outer, classes, inner, dtype)
WEIR_SOURCE_FIELDS(cpu::PackedMatmul::Params, sizes, epilogue, prepacked, threads)
WEIR_SOURCE_FIELDS(cpu::Pad::Params, axes, mode, has_value, element_size)
WEIR_SOURCE_FIELDS(cpu::ParameterUpdate::Params, kind, dtype, count, beta1, beta2, epsilon,
                   weight_decay, scale_input, threads)
WEIR_SOURCE_FIELDS(cpu::Pool::Params, geometry, layout, dtype, threads)
WEIR_SOURCE_FIELDS(cpu::RandomUniform::Params, count, is_seeded, seed)
WEIR_SOURCE_FIELDS(cpu::Range::Params, dtype, count)
WEIR_SOURCE_FIELDS(cpu::Reduce::Params, kind, dtype, outputs, runs, run, last_index, threads)
WEIR_SOURCE_FIELDS(cpu::Require::Params, bytes, conditions, message)
WEIR_SOURCE_FIELDS(cpu::Resample::Params, passes, dtype, fill, threads)
WEIR_SOURCE_FIELDS(cpu::RowNorm::Params, rows, size, centered, scale, bias, epsilon, threads)
WEIR_SOURCE_FIELDS(cpu::RowNormGrad::Params, rows, size, centered, scale, epsilon, threads)
WEIR_SOURCE_FIELDS(cpu::Scatter::Params, dtype, table_size, updates, selected, run, index_size,
                   reduction)
WEIR_SOURCE_FIELDS(cpu::Softmax::Params, outer, size, inner, logarithm, dtype, threads)
WEIR_SOURCE_FIELDS(cpu::StridedCopy::Params, view, offset, element_size, threads)
WEIR_SOURCE_FIELDS(cpu::SuppressBoxes::Params, dtype, batch, classes, boxes, centered,
                   has_score_threshold)
WEIR_SOURCE_FIELDS(cpu::TopK::Params, dtype, outer, size, inner, k, largest)
WEIR_SOURCE_FIELDS(cpu::Triangle::Params, matrices, rows, columns, diagonal, upper, element_size)
WEIR_SOURCE_FIELDS(cpu::UpdateStatistics::Params, rows, channels, momentum, dtype)
WEIR_SOURCE_FIELDS(cpu::VectorMatmul::Params, sizes, epilogue, threads)
WEIR_SOURCE_FIELDS(cpu::VectorMaxPool::Params, geometry, layout, threads)
WEIR_SOURCE_FIELDS(cpu::VectorSum::Params, outer, size, inner, mean, threads)

// A loop takes the place of the links.
inline std::string SourceOf(const cpu::ElementwiseChain::Params& chain, SourceUnit& unit) {
  std::vector<std::string> values = SourcesOf(unit, chain.inputs, chain.count, chain.threads);
  values.push_back(cpu::CompiledChainSource(chain, unit));
  return DesignatedList("inputs, count, threads, compiled", values,
                        std::vector<std::string>(values.size()), unit);
}

namespace cpu {

void AddSources(KernelLibrary& library) {
  library.dependencies = {{"Highway's headers", "hwy/",
                           R"(find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h
  HINTS "${WEIR_DEPENDENCY_PREFIX}" PATH_SUFFIXES include)
if(NOT HIGHWAY_INCLUDE_DIR)
  message(FATAL_ERROR "Install Highway's headers: Debian's libhwy-dev, or conda-forge's libhwy.")
endif()
target_include_directories(${dependencies} SYSTEM INTERFACE "${HIGHWAY_INCLUDE_DIR}"))"},
                          {"Eigen's headers", "Eigen/",
                           R"(find_path(EIGEN_INCLUDE_DIR Eigen/Core
  HINTS "${WEIR_DEPENDENCY_PREFIX}" PATH_SUFFIXES include/eigen3 eigen3)
if(NOT EIGEN_INCLUDE_DIR)
  message(FATAL_ERROR "Install Eigen's headers: Debian's libeigen3-dev, or conda-forge's eigen.")
endif()
target_include_directories(${dependencies} SYSTEM INTERFACE "${EIGEN_INCLUDE_DIR}"))"}};

  WEIR_ADD_SOURCE(library, Accumulate, "optimizers.h");
  WEIR_ADD_SOURCE(library, AllReduce, "all_reduce.h");
  WEIR_ADD_SOURCE(library, AllReduceWait, "all_reduce.h");
  WEIR_ADD_SOURCE(library, Assign, "assign.h");
  WEIR_ADD_SOURCE(library, Attention, "attention.h");
  WEIR_ADD_SOURCE(library, AttentionGrad, "attention_grad.h");
  WEIR_ADD_SOURCE(library, BatchNorm, "normalization.h");
  WEIR_ADD_SOURCE(library, BatchNormGrad, "batch_norm.h");
  WEIR_ADD_SOURCE(library, ChannelSum, "batch_norm.h");
  WEIR_ADD_SOURCE(library, ClipFactor, "optimizers.h");
  WEIR_ADD_SOURCE(library, CumulativeSum, "reduce.h");
  WEIR_ADD_SOURCE(library, DepthwiseConv, "channelwise.h");
  WEIR_ADD_SOURCE(library, DepthwiseConvGradInput, "channelwise_gradients.h");
  WEIR_ADD_SOURCE(library, DepthwiseConvGradWeights, "channelwise_gradients.h");
  WEIR_ADD_SOURCE(library, DirectConv, "direct_conv.h");
  WEIR_ADD_SOURCE(library, DirectConvGradWeights, "direct_conv.h");
  WEIR_ADD_SOURCE(library, Dropout, "dropout.h");
  WEIR_ADD_SOURCE(library, ElementwiseChain, "elementwise.h");
  WEIR_ADD_SOURCE(library, Fill, "fill.h");
  WEIR_ADD_SOURCE(library, Gather, "gather.h");
  WEIR_ADD_SOURCE(library, GemmConv, "conv.h");
  WEIR_ADD_SOURCE(library, GeneralConv, "general_products.h");
  WEIR_ADD_SOURCE(library, GeneralConvGrad, "general_gradients.h");
  WEIR_ADD_SOURCE(library, GeneralMatmul, "general_products.h");
  WEIR_ADD_SOURCE(library, Interleave, "copy.h");
  WEIR_ADD_SOURCE(library, LearningRateSchedule, "optimizers.h");
  WEIR_ADD_SOURCE(library, Map, "elementwise.h");
  WEIR_ADD_SOURCE(library, NegativeLogLikelihood, "likelihood.h");
  WEIR_ADD_SOURCE(library, PackedMatmul, "matmul.h");
  WEIR_ADD_SOURCE(library, Pad, "copy.h");
  WEIR_ADD_SOURCE(library, ParameterUpdate, "optimizers.h");
  WEIR_ADD_SOURCE(library, Pool, "pool.h");
  WEIR_ADD_SOURCE(library, PoolGrad, "pool.h");
  WEIR_ADD_SOURCE(library, RandomUniform, "random.h");
  WEIR_ADD_SOURCE(library, Range, "fill.h");
  WEIR_ADD_SOURCE(library, Reduce, "reduce.h");
  WEIR_ADD_SOURCE(library, Require, "require.h");
  WEIR_ADD_SOURCE(library, Resample, "resample.h");
  WEIR_ADD_SOURCE(library, RowNorm, "normalization.h");
  WEIR_ADD_SOURCE(library, RowNormGrad, "normalization.h");
  WEIR_ADD_SOURCE(library, Scatter, "scatter.h");
  WEIR_ADD_SOURCE(library, Softmax, "normalization.h");
  WEIR_ADD_SOURCE(library, StridedCopy, "copy.h");
  WEIR_ADD_SOURCE(library, SuppressBoxes, "ranking.h");
  WEIR_ADD_SOURCE(library, TopK, "ranking.h");
  WEIR_ADD_SOURCE(library, Triangle, "copy.h");
  WEIR_ADD_SOURCE(library, UpdateStatistics, "batch_norm.h");
  WEIR_ADD_SOURCE(library, VectorBatchNorm, "batch_norm.h");
  WEIR_ADD_SOURCE(library, VectorMatmul, "vector_matmul.h");
  WEIR_ADD_SOURCE(library, VectorMaxPool, "channelwise.h");
  WEIR_ADD_SOURCE(library, VectorMaxPoolGrad, "channelwise_gradients.h");
  WEIR_ADD_SOURCE(library, VectorSum, "reduce.h");
  WEIR_ADD_SOURCE(library, WinogradConv<2>, "winograd.h");
  WEIR_ADD_SOURCE(library, WinogradConv<4>, "winograd.h");
  WEIR_ADD_SOURCE(library, WinogradConvGradWeights, "winograd_grad_weights.h");
}

}  // namespace cpu
}  // namespace weir
