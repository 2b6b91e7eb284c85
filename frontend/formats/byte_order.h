#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "runtime/value/storage.h"

namespace rushlight::core {

static_assert(std::endian::native == std::endian::little, "files are read for a little-endian processor");

/// The unsigned number in at most eight bytes.
inline uint64_t little_endian(std::string_view bytes) {
  uint64_t number = 0;
  for (size_t i = bytes.size(); i-- > 0;) number = number << 8 | static_cast<uint8_t>(bytes[i]);
  return number;
}

/// Reverses the bytes of each element.
inline void swap_bytes(Storage& storage, size_t element_size) {
  std::byte* bytes = storage.edit();
  for (size_t end = element_size; end <= storage.size(); end += element_size) {
    std::reverse(bytes + end - element_size, bytes + end);
  }
}

}  // namespace rushlight::core
