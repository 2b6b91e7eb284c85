#pragma once

#include "frontend/formats/input.h"

namespace rushlight::core {

/// Where a file lies in a zip archive, as the archive's directory has it.
struct ZipEntry {
  uint64_t size = 0;
  uint64_t stored_size = 0;
  uint64_t header_offset = 0;
  uint32_t checksum = 0;
  bool is_deflated = false;
};

/// Takes the fields that overflow 32 bits from the ZIP64 record among a directory entry's extra fields.
/// Minizip 1.1 overlooks that record on 64-bit systems, and so misreads every archive past 4 GiB.
void widen(ZipEntry& entry, std::string_view extra_fields);

/// Reads the file into memory of its size, and says whether it was whole and intact.
bool read_entry(const Input& archive, const ZipEntry& entry, void* into);

}  // namespace rushlight::core
