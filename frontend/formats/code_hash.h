#pragma once

#include <cstdint>
#include <string_view>

namespace rushlight::core {

/// 64-bit FNV-1a, which goes on from `hash`. Saved profiles hold the result, so it must never change.
constexpr uint64_t hash_code(std::string_view text, uint64_t hash = 0xcbf29ce484222325) {
  for (const char next : text) hash = (hash ^ static_cast<uint8_t>(next)) * 0x100000001b3;
  return hash;
}

}  // namespace rushlight::core
