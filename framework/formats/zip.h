#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/formats/bytes.h"

namespace weir {

// As much of the zip format as .npz files use: stored and deflated entries, and zip64.
struct ZipEntry {
  std::string name;
  uint16_t flags = 0;
  uint16_t method = 0;
  uint32_t crc = 0;
  uint64_t packed_size = 0;
  uint64_t size = 0;
  uint64_t header_offset = 0;
};

std::vector<ZipEntry> ListZip(const ByteSource& archive);

// Checks the size and the checksum.
std::string ExtractZipEntry(const ByteSource& archive, const ZipEntry& entry);

}  // namespace weir
