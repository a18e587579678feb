#pragma once

#include <array>
#include <vector>

#include "operators/cpu/kernels/simd.h"
#include "operators/cpu/kernels/strided_view.h"
#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

namespace weir::cpu {

// Null if there is no loop for these dtypes. `operand` is the dtype of the function's last operand.
RowFunction FindRow(Function function, DType operand, DType result, int64_t count);

// One function of inputs that lie just as the output does.
class Map final : public Kernel {
 public:
  static constexpr char kName[] = "map";
  struct Params {
    FunctionCall call;
    DType operand;
    DType result;
    int64_t count;
  };

  explicit Map(const Params& params)
      : row_(FindRow(params.call.function, params.operand, params.result, params.count)),
        count_(params.count),
        call_(params.call) {}

  void Run(const KernelArgs& args) const override {
    row_(args.inputs, args.outputs[0], count_, call_);
  }
  size_t footprint_bytes() const override { return sizeof(Map); }

 private:
  RowFunction row_;
  int64_t count_;
  FunctionCall call_;
};

inline constexpr int64_t kTileElements = 512;

// A chain's links as one function, which the compiler writes.
struct CompiledChain {
  void (*run_tile)(const void* const* inputs, void* output, int64_t count) = nullptr;
  int64_t links = 0;
  DType result = DType::kUnknown;
};

// A chain of functions of broadcast inputs. It works through the output in tiles, so that the
// values between the links never leave the L1 cache.
class ElementwiseChain final : public Kernel {
 public:
  static constexpr char kName[] = "elementwise";
  static constexpr size_t kMaxValues = 48;

  struct Input {
    DType dtype;
    StridedView view;
  };
  struct Params {
    std::vector<Input> inputs;
    // The last gives the output.
    std::vector<ChainLink> links;
    int64_t count;
    int threads;
    // Generated code gives this in place of the links.
    CompiledChain compiled;
  };

  // The dtype of an input, or of a link's result.
  static DType DTypeOfValue(const Params& params, size_t value);
  static RowFunction RowOfLink(const Params& params, const ChainLink& link);

  explicit ElementwiseChain(const Params& params);
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  void RunTile(const KernelArgs& args, int64_t begin, std::byte* scratch, bool first_tile) const;

  Params params_;
  std::vector<RowFunction> rows_;
  int threads_;
};

}  // namespace weir::cpu
