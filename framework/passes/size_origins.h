#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "framework/ir/infer.h"

namespace weir {

// Remembers a tensor and an axis from which each named dimension can be read. With that, a chain
// of shape, gather, unsqueeze and concat comes down to one `dimensions` op, and stops reading the
// intermediate tensors that a fusion would remove.
class SizeOrigins {
 public:
  // Tells whether a variable is still computed, and visible from the current block.
  explicit SizeOrigins(std::function<bool(const std::string&)> is_available)
      : is_available_(std::move(is_available)) {}

  // Offers the variable as the origin of those of its dimensions that have none.
  void Offer(const std::string& variable, const Dims& dims);

  // The `dimensions` op to stand in for `op`, if each element of its output has an origin.
  std::optional<Op> Express(const Op& op, const Facts& output) const;

 private:
  struct Origin {
    std::string variable;
    int64_t axis;
  };
  const Origin* Find(const Dim& dim) const;

  std::function<bool(const std::string&)> is_available_;
  std::unordered_map<std::string, Origin> origins_;
};

}  // namespace weir
