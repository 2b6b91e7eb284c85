#pragma once

// Loop fusion of two kernels, and the dependence test that it rests on.

#include "runtime/kernel/kernel.h"

namespace rushlight::core {

/// The elements of one buffer that an access may touch.
struct Footprint {
  int buffer;
  bool writes;
  std::optional<SymbolicReach> part{};  ///< Counted from the buffer's start. Nothing means all of it.

  /// Whether the two may overlap and at least one writes, so that they may not be reordered.
  bool conflicts_with(const Footprint& other) const {
    return buffer == other.buffer && (writes || other.writes) && may_overlap(other);
  }
  bool may_overlap(const Footprint& other) const;
};

std::vector<Footprint> footprints_of(const Kernel& kernel);

/// Fuses `first` and then `second` into one kernel that passes values in registers. Gives nothing unless one
/// of them is a map, and every dependence between them stays within one iteration. Equal buffer numbers must
/// mean the same buffer, and different numbers disjoint memory.
std::optional<Kernel> merge_kernels(const Kernel& first, const Kernel& second);

}  // namespace rushlight::core
