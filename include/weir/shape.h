#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace weir {

// The sizes of a tensor's axes. They are stored inline, so a Shape never allocates.
class Shape {
 public:
  static constexpr size_t kMaxRank = 12;

  Shape() = default;
  // Both throw if there are more than kMaxRank sizes.
  Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}
  explicit Shape(std::span<const int64_t> sizes);

  size_t rank() const { return rank_; }
  int64_t operator[](size_t axis) const { return sizes_[axis]; }
  int64_t& operator[](size_t axis) { return sizes_[axis]; }
  const int64_t* begin() const { return sizes_.data(); }
  const int64_t* end() const { return sizes_.data() + rank_; }
  void push_back(int64_t size);

  // The product of the sizes. Throws if one is negative or if the product is too large to address.
  int64_t element_count() const;

  friend bool operator==(const Shape& a, const Shape& b) { return std::ranges::equal(a, b); }

 private:
  std::array<int64_t, kMaxRank> sizes_{};
  size_t rank_ = 0;
};

// "[1, 3, 224, 224]".
std::string ToString(const Shape& shape);

}  // namespace weir
