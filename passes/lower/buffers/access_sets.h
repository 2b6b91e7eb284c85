#pragma once

// Questions about the sets of elements that strided accesses touch. Every answer holds for all sizes.

#include "runtime/kernel/kernel.h"

namespace rushlight::core {

/// An access, with the extents of the loops around it.
struct AccessSet {
  const Access& access;
  const Sizes& extents;
};

/// A half-open range of positions within a row.
struct Columns {
  int64_t first;
  int64_t end;
};

/// Views the buffer as rows of `width` elements. Nothing unless the columns have constant bounds.
std::optional<Columns> columns_of(AccessSet set, int64_t width);

/// The constant distances by which the access steps, which are the likely widths of rows.
Shape constant_steps(const Access& access);

/// For accesses to one buffer. False means "not known".
bool are_disjoint(AccessSet a, AccessSet b);

/// Splits the axes along which `access` walks across a multiple of `stride`, so that one axis steps by
/// `stride` and another stays within it. `access` belongs to the kernel.
void separate_at(Kernel& kernel, const Access& access, Size stride);

/// The part of the kernel that has the indices [first, end) of a kept axis.
Kernel part_along(Kernel kernel, size_t axis, Size first, Size end);

/// For each iteration of a load, the iteration of a store that wrote the element.
class IterationMap {
 public:
  /// Nothing unless the store writes all that the load reads, and the map is affine.
  static std::optional<IterationMap> between(AccessSet load, AccessSet store);

  /// Another access of the store's kernel, as the load's loops would make it.
  Access translated(Access access) const;

 private:
  /// One step of a load's axis is `factor` steps along this axis of the store.
  struct Step {
    size_t axis = 0;
    Size factor;
  };

  Sizes start_;
  std::vector<Step> steps_;
};

}  // namespace rushlight::core
