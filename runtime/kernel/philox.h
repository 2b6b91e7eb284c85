#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).

namespace rushlight::core::philox {

inline constexpr int rounds = 10;
inline constexpr uint32_t multipliers[] = {0xd2511f53, 0xcd9e8d57};
inline constexpr uint32_t key_steps[] = {0x9e3779b9, 0xbb67ae85};

using Block = std::array<uint32_t, 4>;

/// The counter's high half is 0 in the main stream, and numbers the substreams of rejection samplers.
constexpr Block block(uint64_t seed, uint64_t counter, uint64_t counter_high = 0) {
  const auto low = [](uint64_t wide) { return static_cast<uint32_t>(wide); };
  Block words{low(counter), low(counter >> 32), low(counter_high), low(counter_high >> 32)};
  for (uint32_t round = 0; round < rounds; ++round) {
    const uint64_t first = uint64_t{multipliers[0]} * words[0];
    const uint64_t second = uint64_t{multipliers[1]} * words[2];
    words = {low(second >> 32) ^ words[1] ^ (low(seed) + round * key_steps[0]), low(second),
             low(first >> 32) ^ words[3] ^ (low(seed >> 32) + round * key_steps[1]), low(first)};
  }
  return words;
}

}  // namespace rushlight::core::philox
