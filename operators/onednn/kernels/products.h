#pragma once

#include "operators/common/epilogue.h"
#include "operators/common/matmul_sizes.h"
#include "operators/common/window.h"
#include "operators/onednn/kernels/format.h"
#include "operators/onednn/kernels/primitive_kernel.h"

namespace weir::onednn {

class Conv final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_conv";
  struct Params {
    ConvGeometry geometry;
    Epilogue epilogue;
    Format input_format = Format::kChannelsLast;
    // Also the residual's.
    Format output_format = Format::kChannelsLast;
    // Constant filters are packed once, and others in each run.
    bool constant_weights = false;
    int threads = 1;
  };

  explicit Conv(const Params& params);
};

// These two take the forward convolution's parameters, without an epilogue.
class ConvGradInput final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_conv_grad_input";
  using Params = Conv::Params;

  explicit ConvGradInput(const Params& params);
};

class ConvGradWeights final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_conv_grad_weights";
  using Params = Conv::Params;

  explicit ConvGradWeights(const Params& params);
};

class Matmul final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_matmul";
  struct Params {
    MatmulSizes sizes;
    Epilogue epilogue;
    // A constant b is packed if oneDNN prefers another format. Any other is read as it is.
    bool constant_weights = false;
    int threads = 1;
  };

  explicit Matmul(const Params& params);
};

}  // namespace weir::onednn
