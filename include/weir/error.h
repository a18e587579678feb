#pragma once

#include <stdexcept>

namespace weir {

// What Weir throws for every failure that a caller can cause. The message names the file or op,
// the cause and the remedy. The object that threw stays usable.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace weir
