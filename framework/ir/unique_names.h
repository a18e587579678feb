#pragma once

#include <cstdint>
#include <string>

#include "framework/ir/name_map.h"

namespace weir {

// Hands out names that are not in use, the same ones for the same sequence of calls.
class UniqueNames {
 public:
  // The names of `outer`, which must outlive this, are taken too.
  explicit UniqueNames(const UniqueNames* outer = nullptr) : outer_(outer) {}

  bool Contains(const std::string& name) const {
    return taken_.contains(name) || (outer_ != nullptr && outer_->Contains(name));
  }
  void Reserve(const std::string& name) { taken_.insert(name); }

  // `stem` if it is free, else `stem_1`, `stem_2` and so on.
  std::string Take(const std::string& stem) {
    std::string name = stem;
    while (Contains(name)) name = stem + "_" + std::to_string(++last_suffix_[stem]);
    Reserve(name);
    return name;
  }

 private:
  const UniqueNames* outer_;
  NameSet taken_;
  NameMap<int64_t> last_suffix_;
};

}  // namespace weir
