#include "platform/system.h"

#include <fstream>

#include "platform/strings.h"

namespace weir {
namespace {

// The first value of `key` in a file of "key: value" lines.
std::optional<std::string> ReadField(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::string_view text = line;
    const size_t colon = text.find(':');
    if (colon != std::string::npos && Trim(text.substr(0, colon)) == key) {
      return std::string(Trim(text.substr(colon + 1)));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> PeakMemoryBytes() {
  // Not getrusage, whose figure starts from that of the process that started this one.
  const std::optional<std::string> kibibytes = ReadField("/proc/self/status", "VmHWM");
  if (!kibibytes) return std::nullopt;
  return std::stoll(*kibibytes) * 1024;
}

std::string CpuModel() { return ReadField("/proc/cpuinfo", "model name").value_or("unknown"); }

}  // namespace weir
