#pragma once

#include <map>
#include <string>
#include <string_view>

namespace weir {

// Gathers all that a model uses and an importer lacks, so that one error can list it.
class Refusals {
 public:
  void Add(const std::string& what, const std::string& example);
  bool empty() const { return entries_.empty(); }
  // `format` is the name under which `weir ops` lists the importer's op types.
  void FailIfAny(std::string_view format) const;

 private:
  struct Entry {
    std::string example;
    int count = 0;
  };

  std::map<std::string, Entry> entries_;
};

}  // namespace weir
