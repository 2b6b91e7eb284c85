#pragma once

#include <cstdint>

// Integer arithmetic as scripts see it: it wraps around, and never traps.

namespace rushlight::core {

constexpr int64_t wrapping_add(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
constexpr int64_t wrapping_sub(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}
constexpr int64_t wrapping_mul(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

/// Rounds down, as Python does. `b` must not be zero.
constexpr int64_t floor_div(int64_t a, int64_t b) {
  if (b == -1) return wrapping_sub(0, a);
  return a / b - static_cast<int64_t>(a % b != 0 && (a < 0) != (b < 0));
}
constexpr int64_t floor_mod(int64_t a, int64_t b) {
  return wrapping_sub(a, wrapping_mul(floor_div(a, b), b));
}

}  // namespace rushlight::core
