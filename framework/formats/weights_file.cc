#include "framework/formats/weights_file.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <system_error>

#include "platform/fail.h"
#include "platform/strings.h"
#include "platform/unicode.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".safetensors";
constexpr size_t kPieceBytes = size_t{1} << 20;

// What follows the program's name. Later attempts step aside from a file that has the name already.
std::string Suffix(uint32_t checksum, int attempt) {
  return fmt::format(".{:08x}{}{}", checksum, attempt == 1 ? "" : fmt::format("-{}", attempt),
                     kExtension);
}

struct WeightsName {
  std::string suffix;
  uint32_t checksum = 0;
};

std::optional<WeightsName> ParseName(const fs::path& weights, const fs::path& program) {
  const std::string name = weights.filename().string();
  const std::string prefix = program.filename().string();
  if (!name.starts_with(prefix + ".")) return std::nullopt;
  WeightsName parsed{.suffix = name.substr(prefix.size())};
  const char* const last = name.data() + name.size();
  const char* const end = std::from_chars(&name[prefix.size() + 1], last, parsed.checksum, 16).ptr;
  int attempt = 1;
  if (end != last && *end == '-') std::from_chars(end + 1, last, attempt);
  if (parsed.suffix != Suffix(parsed.checksum, attempt)) return std::nullopt;
  return parsed;
}

// The files beside `path`, or nothing if they cannot all be listed.
std::optional<std::vector<fs::path>> ListFolderOf(const fs::path& path) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".", error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    std::error_code ignored;
    if (entry->is_regular_file(ignored)) files.push_back(entry->path());
  }
  if (error) return std::nullopt;
  return files;
}

// Both forms name their weights near the start, and write the suffix without escapes. Searching
// instead of parsing also serves a program that is half edited or of a later version.
bool Mentions(const fs::path& program, std::string_view suffix) {
  return DecodeText(ByteSource(program).Head(kPieceBytes)).find(suffix) != std::string::npos;
}

// "m.weir", "m.weirpb", and copies such as "m.weir.bak".
bool MayBeProgram(const fs::path& file) {
  const std::string name = ToLower(file.filename().string());
  return name.find(".weir") != std::string::npos && !name.ends_with(kExtension);
}

uint32_t ChecksumOf(const ByteSource& file) {
  uint32_t checksum = 0;
  for (size_t offset = 0; offset < file.size(); offset += kPieceBytes) {
    checksum = Crc32(file.Read(offset, std::min(kPieceBytes, file.size() - offset)), checksum);
  }
  return checksum;
}

bool HoldsExactly(const fs::path& path, const NamedTensors& tensors) {
  try {
    const ByteSource file(path);
    size_t offset = 0;
    bool same = true;
    SerializeSafetensors(tensors, [&](std::string_view bytes) {
      for (size_t done = 0; same && done < bytes.size(); done += kPieceBytes) {
        const std::string_view piece = bytes.substr(done, kPieceBytes);
        same = file.Read(offset + done, piece.size()) == piece;
      }
      offset += bytes.size();
    });
    return same && offset == file.size();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

SavedWeights SaveWeightsBeside(const fs::path& program, const NamedTensors& tensors) {
  uint32_t checksum = 0;
  SerializeSafetensors(tensors, [&](std::string_view bytes) { checksum = Crc32(bytes, checksum); });
  for (int attempt = 1;; ++attempt) {
    const fs::path path = program.string() + Suffix(checksum, attempt);
    std::error_code ignored;
    if (!fs::exists(fs::symlink_status(path, ignored))) {
      WriteSafetensors(path, tensors);
      return {path, true};
    }
    if (HoldsExactly(path, tensors)) return {path, false};
  }
}

std::vector<fs::path> SavedWeightsOf(const fs::path& program) {
  std::vector<fs::path> found;
  try {
    for (const fs::path& file : ListFolderOf(program).value_or(std::vector<fs::path>())) {
      const std::optional<WeightsName> name = ParseName(file, program);
      if (name && Mentions(program, name->suffix)) found.push_back(file);
    }
  } catch (const Error&) {
    return {};  // No program can be read there.
  }
  return found;
}

void RemoveWeightsIfUnused(const fs::path& weights, const fs::path& program) {
  const std::optional<WeightsName> name = ParseName(weights, program);
  const std::optional<std::vector<fs::path>> neighbours = ListFolderOf(weights);
  if (!name || !neighbours) return;
  // The checksum alone would also match the equal weights of a program with another name.
  const std::string whole_name = weights.filename().string();
  const bool needs_escapes =
      Printable(whole_name) != whole_name || whole_name.find_first_of("\"\\") != std::string::npos;
  const std::string& mention = needs_escapes ? name->suffix : whole_name;
  try {
    for (const fs::path& file : *neighbours) {
      if (MayBeProgram(file) && Mentions(file, mention)) return;
    }
    if (ChecksumOf(ByteSource(weights)) != name->checksum) return;
  } catch (const Error&) {
    return;  // What cannot be checked is kept.
  }
  std::error_code ignored;
  fs::remove(weights, ignored);
}

}  // namespace weir
