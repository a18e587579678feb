#include "framework/formats/zip.h"

#include <zlib.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

// The signature of each record, and the size of its fixed part.
struct Record {
  std::string_view signature;
  size_t size;
};
constexpr Record kLocalHeader = {"PK\3\4", 30};
constexpr Record kDirectoryEntry = {"PK\1\2", 46};
constexpr Record kEnd = {"PK\5\6", 22};
constexpr Record kEnd64 = {"PK\6\6", 56};
constexpr Record kEnd64Locator = {"PK\6\7", 20};

constexpr uint16_t kEncryptedFlag = 1;
constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;

[[noreturn]] void Damaged(const ByteSource& archive, std::string_view detail) {
  Fail("{} is damaged: {}. Copy or save it again.", archive.label(), detail);
}

std::string ReadRecord(const ByteSource& archive, uint64_t offset, const Record& record) {
  std::string bytes = archive.Read(offset, record.size);
  if (!bytes.starts_with(record.signature)) Damaged(archive, "a zip record is not in its place");
  return bytes;
}

// The end record is followed only by a comment, of at most 65,535 bytes.
uint64_t FindEnd(const ByteSource& archive) {
  const size_t length = std::min<size_t>(archive.size(), kEnd.size + UINT16_MAX);
  const std::string tail = archive.Read(archive.size() - length, length);
  if (length >= kEnd.size) {
    const size_t found = tail.rfind(kEnd.signature, length - kEnd.size);
    if (found != std::string::npos) return archive.size() - length + found;
  }
  if (std::string_view("PK").starts_with(archive.Head(2))) {
    Fail("{} is truncated: its zip directory is missing. Copy or save it again.", archive.label());
  }
  Fail("{} is not a .npz archive. Write the arrays with numpy.savez.", archive.label());
}

struct Directory {
  uint64_t entry_count;
  uint64_t offset;
};

Directory FindDirectory(const ByteSource& archive) {
  const uint64_t end_offset = FindEnd(archive);
  if (end_offset >= kEnd64Locator.size) {
    const std::string locator = archive.Read(end_offset - kEnd64Locator.size, kEnd64Locator.size);
    if (locator.starts_with(kEnd64Locator.signature)) {
      const std::string end = ReadRecord(archive, LittleEndianAt<uint64_t>(locator, 8), kEnd64);
      return {LittleEndianAt<uint64_t>(end, 32), LittleEndianAt<uint64_t>(end, 48)};
    }
  }
  const std::string end = ReadRecord(archive, end_offset, kEnd);
  return {LittleEndianAt<uint16_t>(end, 10), LittleEndianAt<uint32_t>(end, 16)};
}

// Each 32-bit field that is all ones has its true value in the extra field with tag 1.
void ApplyZip64(std::string_view extra, ZipEntry& entry) {
  while (extra.size() >= 4) {
    const auto tag = LittleEndianAt<uint16_t>(extra, 0);
    std::string_view data = extra.substr(4, LittleEndianAt<uint16_t>(extra, 2));
    extra.remove_prefix(4 + data.size());
    if (tag != 1) continue;
    for (uint64_t* field : {&entry.size, &entry.packed_size, &entry.header_offset}) {
      if (*field != UINT32_MAX || data.size() < sizeof(uint64_t)) continue;
      *field = LittleEndianAt<uint64_t>(data, 0);
      data.remove_prefix(sizeof(uint64_t));
    }
  }
}

// The result grows as it is produced, so a false `size` cannot claim memory.
std::optional<std::string> Inflate(std::string packed, uint64_t size) {
  constexpr size_t kStep = size_t{1} << 20;
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) return std::nullopt;
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  std::string result;
  int status = Z_OK;
  while (status == Z_OK && stream.total_out <= size) {
    const size_t room = std::min<size_t>(kStep, size - stream.total_out) + 1;
    result.resize(stream.total_out + room);
    stream.next_in = reinterpret_cast<Bytef*>(packed.data()) + stream.total_in;
    stream.avail_in = static_cast<uInt>(std::min<size_t>(kStep, packed.size() - stream.total_in));
    stream.next_out = reinterpret_cast<Bytef*>(result.data()) + stream.total_out;
    stream.avail_out = static_cast<uInt>(room);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  if (status != Z_STREAM_END) return std::nullopt;
  result.resize(stream.total_out);
  return result;
}

}  // namespace

std::vector<ZipEntry> ListZip(const ByteSource& archive) {
  auto [count, offset] = FindDirectory(archive);
  std::vector<ZipEntry> entries;
  while (entries.size() < count) {
    const std::string record = ReadRecord(archive, offset, kDirectoryEntry);
    const size_t name_size = LittleEndianAt<uint16_t>(record, 28);
    const size_t extra_size = LittleEndianAt<uint16_t>(record, 30);
    const size_t comment_size = LittleEndianAt<uint16_t>(record, 32);
    offset += record.size();
    entries.push_back({.name = archive.Read(offset, name_size),
                       .flags = LittleEndianAt<uint16_t>(record, 8),
                       .method = LittleEndianAt<uint16_t>(record, 10),
                       .crc = LittleEndianAt<uint32_t>(record, 16),
                       .packed_size = LittleEndianAt<uint32_t>(record, 20),
                       .size = LittleEndianAt<uint32_t>(record, 24),
                       .header_offset = LittleEndianAt<uint32_t>(record, 42)});
    ApplyZip64(archive.Read(offset + name_size, extra_size), entries.back());
    offset += name_size + extra_size + comment_size;
  }
  return entries;
}

std::string ExtractZipEntry(const ByteSource& archive, const ZipEntry& entry) {
  if ((entry.flags & kEncryptedFlag) != 0 ||
      (entry.method != kStored && entry.method != kDeflated)) {
    Fail(
        "{}: {} is encrypted, or compressed by another method than deflate. Write the arrays with "
        "numpy.savez or numpy.savez_compressed.",
        archive.label(), Quoted(entry.name));
  }
  // The local header's name and extra field need not be as long as the directory's.
  const std::string header = ReadRecord(archive, entry.header_offset, kLocalHeader);
  const uint64_t offset = entry.header_offset + header.size() +
                          LittleEndianAt<uint16_t>(header, 26) +
                          LittleEndianAt<uint16_t>(header, 28);
  std::optional<std::string> bytes = archive.Read(offset, entry.packed_size);
  if (entry.method == kDeflated) bytes = Inflate(std::move(*bytes), entry.size);
  if (!bytes || bytes->size() != entry.size || Crc32(*bytes) != entry.crc) {
    Damaged(archive, Quoted(entry.name) + " does not match its checksum");
  }
  return std::move(*bytes);
}

}  // namespace weir
