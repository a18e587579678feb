#include "framework/formats/safetensors.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "framework/formats/foreign_files.h"
#include "framework/storage.h"
#include "platform/atomic_file.h"
#include "platform/fail.h"
#include "platform/strings.h"
#include "platform/unicode.h"

namespace weir {
namespace {

using Json = nlohmann::json;

// The format's own limit.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr std::string_view kMetadataKey = "__metadata__";
// A name that cannot be a key of the header is stored as this and its bytes in hexadecimal.
constexpr std::string_view kHexPrefix = "weir-hex:";

// In the order of DType.
constexpr std::array<std::string_view, 14> kDTypeNames = {
    "", "F32", "F64", "F16", "BF16", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "BOOL"};

std::string KeyOf(const std::string& name) {
  if (IsUtf8(name) && name != kMetadataKey && !name.starts_with(kHexPrefix)) return name;
  std::string key(kHexPrefix);
  for (const char byte : name) key += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return key;
}

std::string NameOf(const std::string& key) {
  if (!key.starts_with(kHexPrefix)) return key;
  std::string name;
  for (size_t i = kHexPrefix.size(); i + 2 <= key.size(); i += 2) {
    uint8_t byte = 0;
    std::from_chars(key.data() + i, key.data() + i + 2, byte, 16);
    name += static_cast<char>(byte);
  }
  return KeyOf(name) == key ? name : key;
}

struct Entry {
  std::string name;
  DType dtype = DType::kUnknown;
  Shape shape;
  // Counted from the end of the header.
  uint64_t begin = 0;
  uint64_t end = 0;
};

std::vector<int64_t> SizesAt(const Json& description, const char* key) {
  const auto list = description.find(key);
  const auto is_size = [](const Json& item) {
    return item.is_number_unsigned() && item.get<uint64_t>() <= INT64_MAX;
  };
  if (list == description.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_size)) {
    Fail("its \"{}\" is not a list of sizes. Save the weights again.", key);
  }
  return list->get<std::vector<int64_t>>();
}

DType DTypeIn(const Json& description) {
  const auto field = description.find("dtype");
  if (field == description.end() || !field->is_string()) {
    Fail("it has no dtype. Save the weights again.");
  }
  const auto& name = field->get_ref<const std::string&>();
  const auto* found = std::find(kDTypeNames.begin() + 1, kDTypeNames.end(), name);
  if (found == kDTypeNames.end()) {
    Fail("Weir has no dtype {}. Convert the tensor to F32, F16 or BF16.", Quoted(name));
  }
  return static_cast<DType>(found - kDTypeNames.begin());
}

Entry ParseEntry(std::string name, const Json& description) {
  Entry entry{.name = std::move(name),
              .dtype = DTypeIn(description),
              .shape = Shape(SizesAt(description, "shape"))};
  const std::vector<int64_t> offsets = SizesAt(description, "data_offsets");
  const int64_t bytes = entry.shape.element_count() * static_cast<int64_t>(SizeOf(entry.dtype));
  if (offsets.size() != 2 || offsets[1] - offsets[0] != bytes) {
    Fail("its offsets do not span the {} bytes of {}{}. Save the weights again.", bytes,
         ToString(entry.dtype), ToString(entry.shape));
  }
  entry.begin = static_cast<uint64_t>(offsets[0]);
  entry.end = static_cast<uint64_t>(offsets[1]);
  return entry;
}

[[noreturn]] void NotSafetensors(const ByteSource& source) {
  RefuseForeignData(source);
  Fail("{} is not a safetensors file, or its header is damaged. Copy or save it again.",
       source.label());
}

SafetensorsMetadata MetadataIn(const Json& header) {
  SafetensorsMetadata metadata;
  const auto found = header.find(kMetadataKey);
  if (found == header.end() || !found->is_object()) return metadata;
  for (auto item = found->begin(); item != found->end(); ++item) {
    if (item->is_string()) metadata[item.key()] = item->get<std::string>();
  }
  return metadata;
}

// In the order of their bytes.
std::vector<Entry> ParseHeader(const ByteSource& source, uint64_t length,
                               SafetensorsMetadata* metadata) {
  if (length > kMaxHeaderBytes) NotSafetensors(source);
  const Json header = Json::parse(source.Read(sizeof(length), length), nullptr, false);
  if (!header.is_object()) NotSafetensors(source);
  if (metadata != nullptr) *metadata = MetadataIn(header);
  std::vector<Entry> entries;
  for (auto item = header.begin(); item != header.end(); ++item) {
    if (item.key() == kMetadataKey) continue;
    try {
      entries.push_back(ParseEntry(NameOf(item.key()), item.value()));
    } catch (const Error& error) {
      Fail("{}: tensor {}: {}", source.label(), Quoted(item.key()), error.what());
    }
  }
  std::ranges::sort(entries, {}, [](const Entry& e) { return std::pair(e.begin, e.end); });
  return entries;
}

// The format allows no gap, no overlap and nothing after the last tensor.
void CheckLayout(const ByteSource& source, uint64_t start, const std::vector<Entry>& entries) {
  uint64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != end) {
      Fail("{}: tensor {} starts at {} instead of {}. Save the weights again.", source.label(),
           Quoted(entry.name), entry.begin, end);
    }
    end = entry.end;
  }
  source.Require(start, end);
  if (start + end != source.size()) {
    Fail("{} has {} bytes after its last tensor. Copy or save it again.", source.label(),
         source.size() - start - end);
  }
}

}  // namespace

NamedTensors ReadSafetensors(const ByteSource& source, SafetensorsMetadata* metadata) {
  uint64_t length = 0;
  source.Read(0, sizeof(length), &length);
  const std::vector<Entry> entries = ParseHeader(source, length, metadata);
  const uint64_t start = sizeof(length) + length;
  CheckLayout(source, start, entries);
  NamedTensors tensors;
  for (const Entry& entry : entries)
    tensors[entry.name] = source.ReadTensor(start + entry.begin, entry.dtype, entry.shape);
  return tensors;
}

void SerializeSafetensors(const NamedTensors& tensors,
                          const std::function<void(std::string_view)>& sink,
                          const SafetensorsMetadata& metadata) {
  // With the widest elements first and a padded header, every tensor is aligned for readers that
  // map the file.
  std::vector<const NamedTensors::value_type*> order;
  order.reserve(tensors.size());
  for (const auto& named : tensors) order.push_back(&named);
  std::ranges::stable_sort(order, std::greater{},
                           [](const auto* named) { return SizeOf(named->second.dtype()); });

  Json header = Json::object();
  if (!metadata.empty()) header[std::string(kMetadataKey)] = metadata;
  size_t offset = 0;
  for (const auto* named : order) {
    const auto& [name, tensor] = *named;
    if (!tensor.defined()) Fail("cannot save {}: it is absent. Give it a value.", Quoted(name));
    Json& entry = header[KeyOf(name)];
    entry["dtype"] = kDTypeNames[static_cast<size_t>(tensor.dtype())];
    entry["shape"] = std::vector<int64_t>(tensor.shape().begin(), tensor.shape().end());
    entry["data_offsets"] = std::array{offset, offset + tensor.bytes()};
    offset += tensor.bytes();
  }
  std::string text = header.dump();
  text.append((8 - text.size() % 8) % 8, ' ');
  if (text.size() > kMaxHeaderBytes) {
    Fail("{} tensors are more than a safetensors header holds. Save fewer.", tensors.size());
  }
  sink(LittleEndianBytes<uint64_t>(text.size()) + text);
  for (const auto* named : order) sink(BytesOf(Storage::Peek(named->second)));
}

void WriteSafetensors(const std::filesystem::path& path, const NamedTensors& tensors) {
  AtomicFile file(path);
  SerializeSafetensors(tensors, [&](std::string_view piece) { file.Write(piece); });
  file.Commit();
}

}  // namespace weir
