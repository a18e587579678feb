#include "executor/compiler/library_sources.h"

#include <algorithm>

#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::compiler {
namespace {

const EmbeddedFile* Find(std::string_view path) {
  const std::span files = EmbeddedFiles();
  const auto found = std::ranges::find(files, path, &EmbeddedFile::path);
  return found == files.end() ? nullptr : &*found;
}

const EmbeddedFile& Get(std::string_view path) {
  if (const EmbeddedFile* file = Find(path)) return *file;
  Fail("this build of Weir lacks its copy of {}. Report that as a bug.", Quoted(path));
}

// Where the functions of a header are defined, if anywhere.
std::string CompanionOf(std::string_view header) {
  constexpr std::string_view kPublic = "include/weir/";
  header.remove_suffix(1);
  if (!header.starts_with(kPublic)) return std::string(header) + "cc";
  return fmt::format("platform/runtime/{}cc", header.substr(kPublic.size()));
}

}  // namespace

std::string FromTemplate(std::string_view name, const std::map<std::string, std::string>& values) {
  std::string_view rest = Get(fmt::format("executor/compiler/templates/{}.in", name)).text;
  std::string text;
  // In one pass, so that no value is taken for a key.
  for (size_t start = rest.find('@'); start != std::string_view::npos; start = rest.find('@')) {
    const size_t end = rest.find('@', start + 1);
    text += rest.substr(0, start);
    text += values.at(std::string(rest.substr(start + 1, end - start - 1)));
    rest.remove_prefix(end + 1);
  }
  return text += rest;
}

void SourceClosure::Add(std::string_view path) {
  const EmbeddedFile& file = Get(path);
  if (!files_.emplace(file.path, file.text).second) return;
  AddIncludesOf(file.text);
  if (!path.ends_with(".h")) return;
  if (const EmbeddedFile* companion = Find(CompanionOf(path))) Add(companion->path);
}

void SourceClosure::AddIncludesOf(std::string_view text) {
  constexpr std::string_view kDirective = "\n#include ";
  for (size_t at = text.find(kDirective); at != std::string_view::npos;
       at = text.find(kDirective, at)) {
    at += kDirective.size() + 1;
    const std::string path(text.substr(at, text.find_first_of("\">", at) - at));
    if (text[at - 1] == '<') {
      outside_headers_.insert(path);
    } else if (!path.starts_with("../")) {
      Add(path.starts_with("weir/") ? "include/" + path : path);
    }
  }
}

bool SourceClosure::Includes(std::string_view prefix) const {
  return std::ranges::any_of(outside_headers_,
                             [&](const std::string& path) { return path.starts_with(prefix); });
}

}  // namespace weir::compiler
