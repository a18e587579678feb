#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace weir::compiled {

// The start of a file of weights, whether they are packed or not.
struct FileHeader {
  std::string_view Bytes() const { return {reinterpret_cast<const char*>(this), sizeof(*this)}; }

  std::array<char, 8> magic = {'W', 'E', 'I', 'R', 'W', 'G', 'T', '1'};
  // The same for the files of one model, also once they have been trained.
  uint64_t id = 0;
  // Of the whole file.
  uint64_t bytes = 0;
  // Aligns what follows to a cache line.
  std::array<uint64_t, 5> unused{};
};

}  // namespace weir::compiled
