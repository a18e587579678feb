#pragma once

#include "operators/common/window.h"
#include "operators/onednn/kernels/format.h"
#include "operators/onednn/kernels/primitive_kernel.h"

// Pooling and normalisation. All but the pools may write over their first input.
namespace weir::onednn {

class Pool final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_pool";
  struct Params {
    PoolGeometry geometry;
    Format format = Format::kPlain;
    int threads = 1;
  };

  explicit Pool(const Params& params);
};

// For the maxima it pools again, since oneDNN wants to be told where they were.
class PoolGrad final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_pool_grad";
  using Params = Pool::Params;

  explicit PoolGrad(const Params& params);
};

// `batch_norm`, or with batch statistics `batch_norm_training`.
class BatchNorm final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_batch_norm";
  struct Params {
    int64_t batch = 1;
    int64_t channels = 1;
    int64_t pixels = 1;
    Format format = Format::kPlain;
    float epsilon = 0;
    int threads = 1;
    bool batch_statistics = false;
  };

  explicit BatchNorm(const Params& params);
};

class BatchNormGrad final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_batch_norm_grad";
  using Params = BatchNorm::Params;

  explicit BatchNormGrad(const Params& params);
};

// `layer_norm` if centered, else `rms_norm`.
class RowNorm final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_row_norm";
  struct Params {
    int64_t rows = 1;
    int64_t size = 1;
    bool centered = true;
    bool scale = false;
    bool bias = false;
    float epsilon = 0;
    int threads = 1;
  };

  explicit RowNorm(const Params& params);
};

// Along the middle axis of [outer, size, inner].
class Softmax final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_softmax";
  struct Params {
    int64_t outer = 1;
    int64_t size = 1;
    int64_t inner = 1;
    int threads = 1;
  };

  explicit Softmax(const Params& params);
};

}  // namespace weir::onednn
