#pragma once

// Loop fusion of two kernels, and the dependence test that it rests on.

#include "runtime/kernel/kernel.h"

namespace rushlight::core {

/// The elements of one buffer that an access may touch: [low, high).
struct Footprint {
  int buffer;
  int64_t low;
  int64_t high;
  bool writes;

  /// Whether the two overlap and at least one writes, so that they may not be reordered.
  bool conflicts_with(const Footprint& other) const {
    return buffer == other.buffer && (writes || other.writes) && low < other.high && other.low < high;
  }
};

/// The primes of the size variables. Any multiple of one is a stand-in, and an access that has a stand-in is
/// assumed to touch its whole buffer.
using Primes = std::span<const int64_t>;

std::vector<Footprint> footprints_of(const Kernel& kernel, Primes primes);

/// Fuses `first` and then `second` into one kernel that passes values in registers. Gives nothing unless one
/// of them is a map, and every dependence between them stays within one iteration. Equal buffer numbers must
/// mean the same buffer, and different numbers disjoint memory.
std::optional<Kernel> merge_kernels(const Kernel& first, const Kernel& second, Primes primes);

}  // namespace rushlight::core
