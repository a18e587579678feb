#include "operators/cpu/kernels/direct_conv.h"

#include <algorithm>
#include <array>

#include "operators/cpu/kernels/row_functions.h"
#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

// The most pixels in one product.
constexpr int64_t kBlockPixels = 192;
// The filters whose gradients share one pass over x.
constexpr int64_t kFiltersAtOnce = 64;

SweepPlan PlanFor(const ConvParams& params) {
  if (params.backward) return SweepPlan::Backward(params.geometry);
  return params.planar_input ? SweepPlan::ForwardFromPlanes(params.geometry)
                             : SweepPlan::Forward(params.geometry);
}

}  // namespace

ChannelPanels::ChannelPanels(const ConvGeometry& conv, bool forward, int64_t most_width)
    : groups_(conv.groups),
      columns_((forward ? conv.output_channels : conv.input_channels) / groups_),
      sources_(forward ? conv.group_inputs() : conv.group_outputs()),
      width_(
          std::min(most_width, CeilDiv(columns_, Simd().training.lanes) * Simd().training.lanes)),
      per_group_(CeilDiv(columns_, width_)) {}

ChannelPanels::Panel ChannelPanels::operator[](int64_t index) const {
  const int64_t group = index / per_group_;
  const int64_t column = index % per_group_ * width_;
  return {group * columns_ + column, group * sources_, std::min(width_, columns_ - column)};
}

DirectConv::DirectConv(const Params& params)
    : params_(params),
      plan_(PlanFor(params)),
      panels_(params.geometry, !params.backward, Simd().training.table_width),
      channel_stride_(params.planar_input ? plan_.source.StrideOf(-1) : 1),
      threads_(params.UsefulThreads()),
      blocks_(CeilDiv(plan_.sweeps[0].pixels(), kBlockPixels)) {
  for (const Sweep& sweep : plan_.sweeps) {
    for (const Sweep::Tap& tap : sweep.taps) {
      for (int64_t i = 0; i < panels_.sources(); ++i)
        depth_.push_back(tap.source + i * channel_stride_);
    }
  }
  while (blocks_ * panels_.size() % threads_ != 0) ++blocks_;
}

int64_t DirectConv::PanelSize() const { return std::ssize(depth_) * panels_.width(); }

size_t DirectConv::scratch_bytes() const {
  const int64_t filters = params_.prepacked ? 0 : panels_.size() * PanelSize();
  return (filters + plan_.source.copy_size()) * sizeof(float);
}

size_t DirectConv::footprint_bytes() const {
  return Kernel::footprint_bytes() + depth_.size() * sizeof(int64_t);
}

std::optional<Packing> DirectConv::packing(size_t input) const {
  if (input != 1 || !params_.prepacked) return std::nullopt;
  return Packing{params_.FilterKey(kName), panels_.size() * PanelSize() * sizeof(float)};
}

void DirectConv::Pack(size_t /*input*/, const void* source, void* packed) const {
  ParallelFor(panels_.size(), ThreadsFor(panels_.size() * PanelSize(), threads_),
              [&](int64_t first, int64_t last, int /*thread*/) {
                for (int64_t index = first; index < last; ++index) {
                  PackPanel(static_cast<const float*>(source), index,
                            static_cast<float*>(packed) + index * PanelSize());
                }
              });
}

// Filters come as [output channel][input channel][tap]; a panel's rows go as depth_ does.
void DirectConv::PackPanel(const float* filters, int64_t index, float* to) const {
  const ConvGeometry& conv = params_.geometry;
  const ChannelPanels::Panel panel = panels_[index];
  const int64_t taps = conv.window.taps();
  const int64_t filter_size = conv.group_inputs() * taps;
  const int64_t column_stride = params_.backward ? taps : filter_size;
  const int64_t source_stride = params_.backward ? filter_size : taps;
  filters += params_.backward
                 ? panel.source * filter_size + panel.column % conv.group_inputs() * taps
                 : panel.column * filter_size;
  const int64_t width = panels_.width();
  if (panel.columns < width) std::fill_n(to, PanelSize(), 0.0F);
  if (taps == 1 && !params_.backward) {
    return Simd().transpose(filters, filter_size, panel.columns, filter_size, to, width);
  }
  // A few columns at a time, since their strides often map to the same sets of the cache.
  const int64_t at_once = params_.backward ? width : 8;
  for (int64_t first = 0; first < panel.columns; first += at_once) {
    const int64_t last = std::min(first + at_once, panel.columns);
    for (int64_t source = 0; source < panels_.sources(); ++source) {
      float* row = to + source * width;
      for (const Sweep& sweep : plan_.sweeps) {
        for (const Sweep::Tap& tap : sweep.taps) {
          const float* from = filters + source * source_stride + tap.index;
          for (int64_t j = first; j < last; ++j) row[j] = from[j * column_stride];
          row += panels_.sources() * width;
        }
      }
    }
  }
}

void DirectConv::RunBlock(const KernelArgs& args, const float* source, const float* panel,
                          const ChannelPanels::Panel& channels, int64_t block) const {
  const Epilogue& epilogue = params_.epilogue;
  std::array<int64_t, kBlockPixels> sources;
  std::array<int64_t, kBlockPixels> results;
  TableProduct product{
      .a = source + channels.source * channel_stride_,
      .depth = {depth_.data(), 0},
      .b = panel,
      .b_stride = panels_.width(),
      .columns = channels.columns,
      .c = args.output<float>() + channels.column,
      .c_rows = results.data(),
      .relu = epilogue.activation && epilogue.activation->function == Function::kRelu};
  if (epilogue.bias) product.bias = args.input<float>(Epilogue::kBiasInput) + channels.column;
  if (epilogue.residual) {
    product.addend = args.input<float>(Epilogue::kResidualInput) + channels.column;
  }
  for (const Sweep& sweep : plan_.sweeps) {
    const int64_t first = sweep.pixels() * block / blocks_;
    const int64_t count = sweep.pixels() * (block + 1) / blocks_ - first;
    sweep.Locate(first, count, sources.data(), results.data());
    product.rows = {sources.data(), static_cast<size_t>(count)};
    product.depth = {product.depth.data() + product.depth.size(),
                     sweep.taps.size() * panels_.sources()};
    Simd().training.table_product(product);
    product.b += product.depth.size() * product.b_stride;
    if (!epilogue.activation || product.relu) continue;
    const int64_t together = panels_.size() == 1 && !params_.backward ? count : 1;
    for (int64_t i = 0; i < count; i += together) {
      Activate(epilogue.activation, product.c + results[i], together * channels.columns);
    }
  }
}

void DirectConv::Run(const KernelArgs& args) const {
  auto* scratch = static_cast<float*>(args.scratch);
  const int64_t panels = panels_.size();
  const float* packed = args.input<float>(1);
  if (!params_.prepacked) {
    Pack(1, packed, scratch);
    packed = scratch;
    scratch += panels * PanelSize();
  }
  const float* source = plan_.source.Prepare(args.input<float>(0), scratch, threads_);
  ParallelFor(blocks_ * panels, threads_, [&](int64_t first, int64_t last, int /*thread*/) {
    for (int64_t index = first; index < last; ++index) {
      RunBlock(args, source, packed + index % panels * PanelSize(), panels_[index % panels],
               index / panels);
    }
  });
}

DirectConvGradWeights::DirectConvGradWeights(const Params& params)
    : plan_(SweepPlan::Forward(params.geometry)),
      panels_(params.geometry, true, kFiltersAtOnce),
      threads_(params.UsefulThreads()),
      partial_sums_(params.geometry.weight_count(), panels_.size(), threads_) {
  // Neighbouring rows share cache lines of x, while the sums lie in the filter's own order.
  for (const Sweep::Tap& tap : plan_.sweeps[0].taps) {
    for (int64_t i = 0; i < panels_.sources(); ++i) {
      rows_.push_back(tap.source + i);
      sum_rows_.push_back((i * params.geometry.window.taps() + tap.index) * panels_.width());
    }
  }
}

int64_t DirectConvGradWeights::ScratchPerThread() const {
  return (kBlockPixels + std::ssize(rows_)) * panels_.width();
}

size_t DirectConvGradWeights::scratch_bytes() const {
  return (threads_ * ScratchPerThread() + plan_.source.copy_size() + partial_sums_.scratch_size()) *
         sizeof(float);
}

// Takes a product of any width, whose b is dy where it lies.
void DirectConvGradWeights::AddPixels(TableProduct product, const float* dy_end,
                                      float* scratch) const {
  const TrainingRoutines& simd = Simd().training;
  const float* dy = product.b;
  const int64_t dy_stride = product.b_stride;
  const int64_t pixels = std::ssize(product.depth);
  for (int64_t left = product.columns; left > 0; left -= simd.table_width) {
    const int64_t columns = std::min(left, simd.table_width);
    product.columns = CeilDiv(columns, simd.lanes) * simd.lanes;
    // dy is copied where whole vectors would pass its end, or its rows would crowd the cache's
    // sets.
    const bool copies = (pixels - 1) * dy_stride + product.columns > dy_end - dy ||
                        dy_stride % (4 * simd.table_width) == 0;
    for (int64_t i = 0; copies && i < pixels; ++i) {
      float* row = scratch + i * product.columns;
      std::fill(std::copy_n(dy + i * dy_stride, columns, row), row + product.columns, 0.0F);
    }
    product.b = copies ? scratch : dy;
    product.b_stride = copies ? product.columns : dy_stride;
    product.addend = product.c;
    simd.table_product(product);
    dy += columns;
    product.c += columns;
  }
}

void DirectConvGradWeights::SumPanel(const float* x, const float* dy,
                                     const ChannelPanels::Panel& channels, int64_t part,
                                     float* scratch, float* gradient) const {
  const Sweep& sweep = plan_.sweeps[0];
  const int64_t width = panels_.width();
  const int64_t filter_size = std::ssize(rows_);
  const int64_t dy_stride = sweep.axes.back().result_step;
  float* sums = scratch + kBlockPixels * width;
  std::fill_n(sums, filter_size * width, 0.0F);
  std::array<int64_t, kBlockPixels> sources;
  std::array<int64_t, kBlockPixels> results;
  const int64_t end = sweep.pixels() * (part + 1) / partial_sums_.parts();
  for (int64_t pixel = sweep.pixels() * part / partial_sums_.parts(); pixel < end;) {
    const int64_t count = CeilDiv(end - pixel, CeilDiv(end - pixel, kBlockPixels));
    sweep.Locate(pixel, count, sources.data(), results.data());
    AddPixels({.a = x + channels.source,
               .rows = rows_,
               .depth = std::span(sources).first(count),
               .b = dy + results[0] + channels.column,
               .b_stride = dy_stride,
               .columns = channels.columns,
               .c = sums,
               .c_rows = sum_rows_.data()},
              dy + sweep.pixels() * dy_stride, scratch);
    pixel += count;
  }
  Simd().transpose(sums, width, filter_size, channels.columns,
                   gradient + channels.column * filter_size, filter_size);
}

void DirectConvGradWeights::Run(const KernelArgs& args) const {
  auto* scratch = static_cast<float*>(args.scratch);
  float* padded = scratch + threads_ * ScratchPerThread();
  float* parts = padded + plan_.source.copy_size();
  const float* x = plan_.source.Prepare(args.input<float>(1), padded, threads_);
  const int64_t panels = panels_.size();
  ParallelFor(panels * partial_sums_.parts(), threads_,
              [&](int64_t first, int64_t last, int thread) {
                for (int64_t index = first; index < last; ++index) {
                  SumPanel(x, args.input<float>(0), panels_[index % panels], index / panels,
                           scratch + thread * ScratchPerThread(),
                           partial_sums_.PlaceOf(index / panels, args.output<float>(), parts));
                }
              });
  partial_sums_.AddUp(args.output<float>(), parts, threads_);
}

}  // namespace weir::cpu
