#pragma once

// Changes to an input that keep its format whole, so that most results get past the parser.

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

#include "tests/fuzz/targets.h"

namespace weir::fuzz {

// The choices of one mutation. The same seed gives the same ones with any standard library.
class Dice {
 public:
  Dice(uint32_t seed, std::span<const Strings> families) : random_(seed), families_(families) {}

  size_t Below(size_t count) { return random_() % count; }
  bool OneIn(size_t count) { return Below(count) == 0; }
  template <typename List>
  decltype(auto) Pick(List& list) {
    return list[Below(list.size())];
  }

  // One that is near, small, or at the edge of some range.
  int64_t IntegerFor(int64_t old);
  double Real();
  // One of its family or of the candidates, of which there must be some.
  std::string WordFor(std::string_view old, const Strings& candidates);

 private:
  std::mt19937 random_;
  std::span<const Strings> families_;
};

// Each changes a number or a word, in one place or in all, or drops or repeats a part, or takes a
// part from `donor`.
std::string MutateText(std::string_view text, std::string_view donor, Dice& dice);
std::string MutateProtobuf(std::string_view message, std::string_view donor, Dice& dice);
// Overwrites one element of any width.
std::string MutateElements(std::string bytes, Dice& dice);

// Chooses among them by the content.
std::string Mutate(std::string_view input, std::string_view donor, Dice& dice);

}  // namespace weir::fuzz
