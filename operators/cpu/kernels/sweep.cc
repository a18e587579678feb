#include "operators/cpu/kernels/sweep.h"

#include <algorithm>

#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

// A sweep along one axis, in pixels. A tap's source is relative to the image without its padding.
struct Phase {
  int64_t count;
  int64_t source_step;
  int64_t first_result;
  int64_t result_step;
  std::vector<Sweep::Tap> taps;
};

std::vector<Phase> ForwardPhases(const WindowAxis& axis) {
  Phase phase{axis.output, axis.stride, 0, 1, {}};
  for (int64_t tap = 0; tap < axis.kernel; ++tap)
    phase.taps.push_back({tap, axis.Position(0, tap)});
  return {phase};
}

std::vector<Phase> BackwardPhases(const WindowAxis& axis) {
  std::vector<Phase> phases;
  for (int64_t first = 0; first < std::min(axis.stride, axis.input); ++first) {
    phases.push_back({CeilDiv(axis.input - first, axis.stride), 1, first, axis.stride, {}});
  }
  for (int64_t tap = 0; tap < axis.kernel; ++tap) {
    const int64_t position = axis.Position(0, tap);
    const int64_t first = (position % axis.stride + axis.stride) % axis.stride;
    if (first < axis.input) phases[first].taps.push_back({tap, (first - position) / axis.stride});
  }
  return phases;
}

PaddedImages::Axis PaddingFor(const std::vector<Phase>& phases, int64_t size) {
  int64_t lowest = 0;
  int64_t end = size;
  for (const Phase& phase : phases) {
    for (const Sweep::Tap& tap : phase.taps) {
      lowest = std::min(lowest, tap.source);
      end = std::max(end, (phase.count - 1) * phase.source_step + tap.source + 1);
    }
  }
  return {size, -lowest, end - lowest};
}

SweepPlan PlanSweeps(const ConvGeometry& conv, bool forward) {
  SweepPlan plan{.source = {.batch = conv.batch,
                            .channels = forward ? conv.input_channels : conv.output_channels},
                 .sweeps = {{.taps = {{0, 0}}}}};
  int64_t filter_stride = 1;
  int64_t result_stride = forward ? conv.output_channels : conv.input_channels;
  for (int index = Window::kAxes - 1; index >= 0; --index) {
    const WindowAxis& axis = conv.window.axes[index];
    const std::vector<Phase> phases = forward ? ForwardPhases(axis) : BackwardPhases(axis);
    const PaddedImages::Axis padding = PaddingFor(phases, forward ? axis.input : axis.output);
    plan.source.axes[index] = padding;
    const int64_t source_stride = plan.source.StrideOf(index);
    std::vector<Sweep> sweeps;
    for (const Phase& phase : phases) {
      for (const Sweep& inner : plan.sweeps) {
        Sweep sweep{inner.axes, inner.first_result + phase.first_result * result_stride, {}};
        sweep.axes[1 + index] = {phase.count, phase.source_step * source_stride,
                                 phase.result_step * result_stride};
        for (const Sweep::Tap& outer : phase.taps) {
          for (const Sweep::Tap& tap : inner.taps) {
            sweep.taps.push_back({outer.index * filter_stride + tap.index,
                                  (outer.source + padding.begin) * source_stride + tap.source});
          }
        }
        sweeps.push_back(std::move(sweep));
      }
    }
    plan.sweeps = std::move(sweeps);
    filter_stride *= axis.kernel;
    result_stride *= forward ? axis.output : axis.input;
  }
  for (Sweep& sweep : plan.sweeps) {
    sweep.axes[0] = {conv.batch, plan.source.StrideOf(-1), result_stride};
  }
  return plan;
}

}  // namespace

int64_t PaddedImages::StrideOf(int axis) const {
  int64_t stride = channels;
  for (int inner = axis + 1; inner < Window::kAxes; ++inner) stride *= axes[inner].padded;
  return stride;
}

int64_t PaddedImages::copy_size() const {
  const int64_t image = StrideOf(-1);
  return image == axes[0].size * axes[1].size * axes[2].size * channels ? 0 : batch * image;
}

const float* PaddedImages::Prepare(const float* images, float* copy, int threads) const {
  if (copy_size() == 0) return images;
  const Axis depth = axes[0];
  const Axis height = axes[1];
  const Axis width = axes[2];
  const auto copy_line = [&](int64_t line) {
    const int64_t y = line % height.padded - height.begin;
    const int64_t z = line / height.padded % depth.padded - depth.begin;
    float* to = copy + line * StrideOf(1);
    float* const end = to + StrideOf(1);
    if (y >= 0 && y < height.size && z >= 0 && z < depth.size) {
      const int64_t layer = line / height.padded / depth.padded * depth.size + z;
      const float* from = images + (layer * height.size + y) * width.size * channels;
      to = std::fill_n(to, width.begin * channels, 0.0F);
      to = std::copy_n(from, width.size * channels, to);
    }
    std::fill(to, end, 0.0F);
  };
  ParallelFor(batch * depth.padded * height.padded, ThreadsFor(copy_size(), threads),
              [&](int64_t first, int64_t last, int /*thread*/) {
                for (int64_t line = first; line < last; ++line) copy_line(line);
              });
  return copy;
}

void Sweep::Locate(int64_t first, int64_t count, int64_t* sources, int64_t* results) const {
  const Axis across = axes.back();
  for (int64_t done = 0; done < count;) {
    int64_t source = 0;
    int64_t result = first_result;
    int64_t rest = first + done;
    const int64_t run = std::min(count - done, across.count - rest % across.count);
    for (auto axis = axes.rbegin(); axis != axes.rend(); rest /= axis->count, ++axis) {
      source += rest % axis->count * axis->source_step;
      result += rest % axis->count * axis->result_step;
    }
    for (int64_t i = 0; i < run; ++i, ++done) {
      sources[done] = source + i * across.source_step;
      results[done] = result + i * across.result_step;
    }
  }
}

SweepPlan SweepPlan::Forward(const ConvGeometry& conv) { return PlanSweeps(conv, true); }

SweepPlan SweepPlan::ForwardFromPlanes(const ConvGeometry& conv) {
  ConvGeometry plane = conv;
  plane.input_channels = 1;
  SweepPlan plan = Forward(plane);
  plan.source.batch *= conv.input_channels;
  plan.sweeps[0].axes[0].source_step *= conv.input_channels;
  return plan;
}

SweepPlan SweepPlan::Backward(const ConvGeometry& conv) { return PlanSweeps(conv, false); }

bool CanSweep(const ConvGeometry& conv) {
  constexpr double kMostGrowth = 32;
  double growth = 1;
  for (const WindowAxis& axis : conv.window.axes) {
    if (axis.input == 0 || axis.output == 0) return false;
    growth *= static_cast<double>(axis.pad_begin + axis.input + axis.pad_end) /
              static_cast<double>(axis.input);
  }
  return conv.batch > 0 && conv.input_channels > 0 && conv.output_channels > 0 &&
         growth <= kMostGrowth;
}

}  // namespace weir::cpu
