#include "platform/plugin_file.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "platform/fail.h"
#include "platform/input_file.h"
#include "platform/mapped_file.h"
#include "platform/strings.h"

namespace weir {
namespace {

// These are as WEIR_PLUGIN writes them.
constexpr std::string_view kVersionPrefix = "weir-plugin-for:";
constexpr char kEntryPoint[] = "WeirDescribePlugin";
constexpr size_t kLongestVersion = 64;

// The dynamic loader maps a file without checking its length, and then dies of SIGBUS.
void RequireWholeLibrary(const InputFile& file) {
  ElfW(Ehdr) header{};
  if (file.size() >= sizeof(header)) file.Read(0, sizeof(header), &header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    Fail("it is not a shared library. Give the .so file that the plugin's build made.");
  }
  if (header.e_shoff + size_t{header.e_shnum} * header.e_shentsize > file.size()) {
    Fail("it is cut short. Copy or build it again.");
  }
}

[[noreturn]] void FailNotPlugin() {
  Fail("it is a library, but no plugin. Define its contents with WEIR_PLUGIN.");
}

std::string_view FindVersion(std::string_view bytes) {
  while (true) {
    const size_t start = bytes.find(kVersionPrefix);
    if (start == std::string_view::npos) FailNotPlugin();
    bytes.remove_prefix(start + kVersionPrefix.size());
    // libweir holds the prefix too, with no version after it.
    if (bytes.empty() || bytes[0] < '0' || bytes[0] > '9') continue;
    return bytes.substr(0, std::min(bytes.find('\0'), kLongestVersion));
  }
}

void RequireVersion(std::string_view bytes, std::string_view version) {
  const std::string_view built_for = FindVersion(bytes);
  if (built_for == version) return;
  Fail("it was built for Weir {}, and this is Weir {}. Build it again with this version's headers.",
       Printable(built_for), version);
}

// A plugin links no Weir library, but takes Weir's functions from the process. A host such as
// Python loads Weir with its names hidden from other libraries.
void ShowWeirToPlugins() {
  Dl_info own{};
  if (dladdr(kEntryPoint, &own) == 0) return;
  dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

}  // namespace

void* OpenPluginFile(const std::filesystem::path& path, std::string_view version) {
  const auto file = std::make_shared<const InputFile>(path);
  RequireWholeLibrary(*file);
  MappedFile(file).Access([&](std::string_view bytes) { RequireVersion(bytes, version); });

  ShowWeirToPlugins();
  // A name without a slash would be looked for in the system's folders.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    Fail("{}. See that the libraries that it needs can be found.", Printable(dlerror()));
  }
  void* entry_point = dlsym(library, kEntryPoint);
  if (entry_point == nullptr) FailNotPlugin();
  return entry_point;
}

}  // namespace weir
