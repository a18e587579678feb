#pragma once

#include <vector>

#include "operators/cpu/kernels/conv.h"
#include "operators/cpu/kernels/partial_sums.h"
#include "operators/cpu/kernels/sweep.h"

// f32 convolutions and their gradients, for any geometry that CanSweep. They read pixels where they
// lie, or in a padded copy, and gather nothing.
namespace weir::cpu {

// Cuts each group's result channels into panels.
class ChannelPanels {
 public:
  struct Panel {
    // The first channel of the result, and the first of the source that it depends on.
    int64_t column;
    int64_t source;
    int64_t columns;
  };

  // `forward` if the result has the convolution's output channels, else it has its input channels.
  ChannelPanels(const ConvGeometry& conv, bool forward, int64_t most_width);

  int64_t size() const { return groups_ * per_group_; }
  Panel operator[](int64_t index) const;
  // The widest panel, in whole vectors.
  int64_t width() const { return width_; }
  // The source channels that one result depends on.
  int64_t sources() const { return sources_; }

 private:
  int64_t groups_;
  int64_t columns_;
  int64_t sources_;
  int64_t width_;
  int64_t per_group_;
};

// `conv`, or `conv_grad_input`, which sums over the same taps from the other side.
class DirectConv final : public Kernel {
 public:
  static constexpr char kName[] = "direct_conv";
  using Params = ConvParams;

  explicit DirectConv(const Params& params);
  size_t scratch_bytes() const override;
  size_t footprint_bytes() const override;
  std::optional<Packing> packing(size_t input) const override;
  void Pack(size_t input, const void* source, void* packed) const override;
  void Run(const KernelArgs& args) const override;

 private:
  int64_t PanelSize() const;
  void PackPanel(const float* filters, int64_t index, float* to) const;
  void RunBlock(const KernelArgs& args, const float* source, const float* panel,
                const ChannelPanels::Panel& channels, int64_t block) const;

  Params params_;
  SweepPlan plan_;
  ChannelPanels panels_;
  // From one channel of the source to the next.
  int64_t channel_stride_;
  // For each sweep in turn, the offsets of its taps' channels.
  std::vector<int64_t> depth_;
  int threads_;
  // Each sweep is cut into this many blocks of pixels.
  int64_t blocks_;
};

// `conv_grad_weights`: [taps x input channels, pixels] times [pixels, output channels].
class DirectConvGradWeights final : public Kernel {
 public:
  static constexpr char kName[] = "direct_conv_grad_weights";
  using Params = ConvParams;

  explicit DirectConvGradWeights(const Params& params);
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  int64_t ScratchPerThread() const;
  void AddPixels(TableProduct product, const float* dy_end, float* scratch) const;
  void SumPanel(const float* x, const float* dy, const ChannelPanels::Panel& channels, int64_t part,
                float* scratch, float* gradient) const;

  SweepPlan plan_;
  ChannelPanels panels_;
  // For each element of one filter, its offset from a window's corner, and its row of sums.
  std::vector<int64_t> rows_;
  std::vector<int64_t> sum_rows_;
  int threads_;
  PartialSums partial_sums_;
};

}  // namespace weir::cpu
