#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>

// The copies of Weir's own sources that the library carries, so that it needs no checkout.
namespace weir::compiler {

struct EmbeddedFile {
  // From the root of Weir's tree.
  std::string_view path;
  std::string_view text;
};

// Defined by the build.
std::span<const EmbeddedFile> EmbeddedFiles();

// The file of this name in templates/, with each @KEY@ replaced by its value.
std::string FromTemplate(std::string_view name, const std::map<std::string, std::string>& values);

// Files, with all that they include and the .cc file of each header.
class SourceClosure {
 public:
  void Add(std::string_view path);
  void AddIncludesOf(std::string_view text);

  const std::map<std::string_view, std::string_view>& files() const { return files_; }
  // Whether one of them includes an outside header whose path starts with this.
  bool Includes(std::string_view prefix) const;

 private:
  std::map<std::string_view, std::string_view> files_;
  std::set<std::string> outside_headers_;
};

}  // namespace weir::compiler
