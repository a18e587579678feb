#pragma once

#include <vector>

#include "operators/common/elementwise_functions.h"
#include "operators/onednn/kernels/format.h"
#include "operators/onednn/kernels/primitive_kernel.h"

namespace weir::onednn {

// May write over its input.
class Unary final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_unary";
  struct Params {
    FunctionCall call;
    int64_t count = 1;
    int threads = 1;
  };

  static bool Has(Function function);
  explicit Unary(const Params& params);
};

// Its left operand has the output's shape and format, and may be written over.
class Binary final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_binary";
  struct Params {
    Function function = Function::kAdd;
    // Of equal rank, which is 4 unless the format is plain.
    Shape left;
    Shape right;
    // Of both operands.
    Format format = Format::kPlain;
    // Whether the left operand is the op's second input.
    bool swapped = false;
    int threads = 1;
  };

  static bool Has(Function function);
  explicit Binary(const Params& params);
};

// Adds terms of one shape and layout, and may write over the first.
class Sum final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_sum";
  struct Params {
    size_t terms = 1;
    int64_t count = 1;
    int threads = 1;
  };

  explicit Sum(const Params& params);
};

// Sets row-major matrices side by side.
class Concat final : public PrimitiveKernel {
 public:
  static constexpr char kName[] = "onednn_concat";
  struct Params {
    int64_t rows = 1;
    std::vector<int64_t> widths;
    int threads = 1;
  };

  explicit Concat(const Params& params);
};

}  // namespace weir::onednn
