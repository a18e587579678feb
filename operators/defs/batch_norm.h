#pragma once

#include <cstddef>

namespace weir {

inline constexpr char kBatchNormOp[] = "batch_norm";
inline constexpr char kBatchNormTrainingOp[] = "batch_norm_training";
inline constexpr char kBatchNormGradOp[] = "batch_norm_grad";
inline constexpr char kUpdateStatisticsOp[] = "update_statistics";

// The places of the statistics among the inputs of `batch_norm` and `batch_norm_grad`.
inline constexpr size_t kMeanInput = 3;
inline constexpr size_t kVarianceInput = 4;

}  // namespace weir
