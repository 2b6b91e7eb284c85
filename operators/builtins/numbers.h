#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

#include "runtime/support/wrapping.h"

namespace rushlight::core {

constexpr uint64_t magnitude_of(int64_t a) { return static_cast<uint64_t>(a < 0 ? wrapping_sub(0, a) : a); }

// For ints and floats alike.
inline constexpr auto larger_or_nan = [](auto a, auto b) { return a > b || std::isnan(a) ? a : b; };
inline constexpr auto smaller_or_nan = [](auto a, auto b) { return a < b || std::isnan(a) ? a : b; };
inline constexpr auto sum_of = []<class T>(T a, T b) -> T {
  if constexpr (std::integral<T>) {
    return wrapping_add(a, b);
  } else {
    return a + b;
  }
};
inline constexpr auto product_of = []<class T>(T a, T b) -> T {
  if constexpr (std::integral<T>) {
    return wrapping_mul(a, b);
  } else {
    return a * b;
  }
};

/// Drops the fraction. Fails for NaN and for what no int can hold.
int64_t truncate_to_int(double real);

}  // namespace rushlight::core
