#pragma once

#include <cstdint>

namespace rushlight::core {

constexpr bool is_prime(int64_t number) {
  for (int64_t divisor = 2; divisor <= number / divisor; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return number > 1;
}

}  // namespace rushlight::core
