#pragma once

// Formulas that read an image at computed positions.

#include <string>
#include <vector>

#include "framework/ir/term.h"

namespace weir {

// For each point, the positions that it reads and their weights: [batch, points, taps].
struct Taps {
  Term positions;
  Term weights;
};

// The mode is nearest, linear or cubic.
Taps TapsAround(const Term& center, const std::string& mode);
Taps ZerosOutside(const Taps& taps, const Term& size);
// Makes indices of the positions.
Taps Clamped(const Taps& taps, const Term& extent);
// Samples [batch, channels, ...] as [batch, points, channels]. `axes` has the taps along each axis.
Term Sampled(const Term& x, const std::vector<Taps>& axes);

// The attributes of GridSample, which Paddle spells alike.
struct Sampling {
  std::string mode;
  std::string padding;
  bool aligns_corners;
};

// `grid` holds `axes` coordinates from -1 to 1 for each point. Fails with a phrase, as a rule does.
Term SampledAtGrid(const Term& x, const Term& grid, int64_t axes, const Sampling& sampling);

}  // namespace weir
