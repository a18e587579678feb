#pragma once

#include <string>

#include "operators/common/window.h"
#include "operators/cpu/kernels/gemm.h"
#include "platform/runtime/parallel.h"
#include "weir/shape.h"

namespace weir::cpu {

// For all the f32 convolutions. Their input, residual and output are channels-last.
struct ConvParams {
  ConvGeometry geometry;
  Epilogue epilogue;
  // Whether the filters are constant and packed once. Otherwise each run packs them.
  bool prepacked = false;
  int threads = 1;
  // For `conv_grad_input`, which goes from the geometry's output to its input.
  bool backward = false;
  // Whether the input is row-major instead, which only DirectConv can read.
  bool planar_input = false;

  int UsefulThreads() const {
    // A vector unit does some eight multiplications in the time of one simple operation.
    const int64_t pixels = geometry.batch * geometry.window.output_size();
    return ThreadsFor(pixels * geometry.weight_count() / 8, threads);
  }

  size_t FilterBytes() const {
    return geometry.group_inputs() * geometry.window.taps() * sizeof(float);
  }

  std::string FilterKey(const char* kernel) const {
    return kernel + (" " + std::string(Simd().instruction_set)) +
           ToString(Shape{geometry.groups, geometry.group_outputs(), geometry.group_inputs(),
                          geometry.window.taps()});
  }
};

// Whether each output pixel depends on the input pixel at its own place alone.
bool IsPointwise(const Window& window);

// A product of [pixels, taps x input channels] and [taps x input channels, output channels].
// For a 1 x 1 window the first is the input itself; else a few of its rows are gathered at a time.
class GemmConv final : public Kernel {
 public:
  static constexpr char kName[] = "gemm_conv";
  using Params = ConvParams;

  explicit GemmConv(const Params& params);
  size_t scratch_bytes() const override;
  std::optional<Packing> packing(size_t input) const override;
  void Pack(size_t input, const void* source, void* packed) const override;
  void PackPiece(size_t input, size_t offset, size_t bytes, const void* piece,
                 void* packed) const override;
  void Run(const KernelArgs& args) const override;

 private:
  void PackGroups(const float* filters, int64_t groups, int64_t outputs, float* packed) const;
  int64_t GroupPanelsSize() const;
  void GatherRows(const float* group_input, int64_t row, int64_t rows, float* to) const;

  Params params_;
  int64_t depth_;
  ProductGrid grid_;
  // 0 if the input serves as it is.
  int64_t rows_gathered_ = 0;
};

}  // namespace weir::cpu
