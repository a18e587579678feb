#pragma once

#include <vector>

#include "tests/operators/cases/reference.h"

// What the references of the layers share with those of their gradients.
namespace weir::cases {

// Which input pixel each tap of each window reads.
struct Windows {
  static constexpr int64_t kPadding = -1;
  static constexpr int64_t kBeyondPadding = -2;

  Ints output;
  // By tap, then by output pixel.
  std::vector<Ints> sources;
};

Windows WindowsOf(const Call& c, const Array& x, const Ints& kernel);

inline int64_t PlaneSize(const Array& x) { return CountOf({x.shape.begin() + 2, x.shape.end()}); }

}  // namespace weir::cases
