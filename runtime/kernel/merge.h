#pragma once

#include "runtime/kernel/kernel.h"

namespace rushlight::core {

/// The elements of one buffer that an access may touch: [low, high).
struct Footprint {
  int buffer;
  int64_t low;
  int64_t high;
  bool writes;

  /// Whether the order of the two matters.
  bool conflicts_with(const Footprint& other) const {
    return buffer == other.buffer && (writes || other.writes) && low < other.high && other.low < high;
  }
};

/// In these, a multiple of one of `primes` stands for a number that varies. An access with one may touch
/// anything.
using Primes = std::span<const int64_t>;

std::vector<Footprint> footprints_of(const Kernel& kernel, Primes primes);

/// One kernel that does the work of `first` and then of `second`, passing values in registers.
/// That takes a map and another kernel which depend on each other only within single iterations.
/// Equal buffer numbers must mean one buffer, and different ones disjoint memory.
std::optional<Kernel> merge_kernels(const Kernel& first, const Kernel& second, Primes primes);

}  // namespace rushlight::core
