#include "tests/fuzz/mutation.h"

#include <algorithm>
#include <array>
#include <limits>

#include "framework/formats/bytes.h"
#include "tests/support/fuzz_seeds.h"

namespace weir::fuzz {
namespace {

// For the formats that give their header's length in front of it.
template <typename Length>
std::string MutateHeader(std::string_view input, size_t offset, Dice& dice) {
  const size_t start = offset + sizeof(Length);
  const std::string_view header = input.substr(start, LittleEndianAt<Length>(input, offset));
  const std::string changed = MutateText(header, header, dice);
  std::string elements(input.substr(start + header.size()));
  if (dice.OneIn(4)) elements.resize(dice.Below(2 * elements.size() + 1), '\1');
  return std::string(input.substr(0, offset)) + LittleEndianBytes<Length>(changed.size()) +
         changed + elements;
}

std::string MutateFile(std::string_view file, std::string_view donor, Dice& dice) {
  if (file.size() > 10 && file.starts_with("\x93NUMPY"))
    return MutateHeader<uint16_t>(file, 8, dice);
  if (file.size() > 10 && file.substr(7, 2) == std::string_view("\0{", 2)) {
    return MutateHeader<uint64_t>(file, 0, dice);
  }
  if (file.starts_with("weir") || file.starts_with('{')) return MutateText(file, donor, dice);
  return MutateProtobuf(file, donor, dice);
}

}  // namespace

int64_t Dice::IntegerFor(int64_t old) {
  static constexpr std::array kBits = {3,  4,  5,  6,  7,  8,  12, 15, 16,
                                       20, 30, 31, 32, 40, 45, 62, 63};
  const uint64_t step = Below(3) - 1;
  switch (Below(6)) {
    case 0:
      return static_cast<int64_t>(static_cast<uint64_t>(old) + step);
    case 1:
      return 0;
    case 2:
    case 3:
      return static_cast<int64_t>(Below(20)) / (OneIn(2) ? 1 : 3) - 3;
    default: {
      const uint64_t edge = (uint64_t{1} << Pick(kBits)) + step;
      return static_cast<int64_t>(OneIn(4) ? -edge : edge);
    }
  }
}

double Dice::Real() {
  using Limits = std::numeric_limits<double>;
  static constexpr std::array kReals = {0.0,
                                        0.5,
                                        1.0,
                                        2.5,
                                        1e-9,
                                        1e-40,
                                        1e5,
                                        3e9,
                                        1e19,
                                        3e38,
                                        1e300,
                                        Limits::infinity(),
                                        Limits::quiet_NaN()};
  const double real = Pick(kReals);
  return OneIn(3) ? -real : real;
}

std::string Dice::WordFor(std::string_view old, const Strings& candidates) {
  for (const Strings& family : families_) {
    if (std::ranges::count(family, old) > 0 && !OneIn(8)) return Pick(family);
  }
  return Pick(candidates);
}

std::string MutateElements(std::string bytes, Dice& dice) {
  const std::array choices = {LittleEndianBytes(dice.IntegerFor(1)),
                              LittleEndianBytes(static_cast<int32_t>(dice.IntegerFor(1))),
                              LittleEndianBytes(static_cast<float>(dice.Real())),
                              LittleEndianBytes(static_cast<int16_t>(dice.IntegerFor(1))),
                              LittleEndianBytes(dice.Real())};
  const std::string& element = dice.Pick(choices);
  if (bytes.size() < element.size()) return element;
  // A zip file's fields are aligned only to 2, if at all.
  const size_t alignment = dice.OneIn(4) ? 1 : element.size();
  const size_t offset = dice.Below(bytes.size() - element.size() + 1) / alignment * alignment;
  return bytes.replace(offset, element.size(), element);
}

std::string Mutate(std::string_view input, std::string_view donor, Dice& dice) {
  donor = donor.substr(0, donor.find(kWeightsMark));
  const size_t mark = input.find(kWeightsMark);
  if (mark == std::string_view::npos) return MutateFile(input, donor, dice);
  const size_t start = mark + kWeightsMark.size();
  if (dice.OneIn(4)) {
    return std::string(input.substr(0, start)) + MutateFile(input.substr(start), "", dice);
  }
  return MutateFile(input.substr(0, mark), donor, dice).append(input.substr(mark));
}

}  // namespace weir::fuzz
