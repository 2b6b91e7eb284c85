#pragma once

#include "runtime/kernel/kernel.h"

namespace rushlight::core {

/// Those of the inner body come first.
template <class KernelType, class Visit>
void for_each_access(KernelType& kernel, Visit visit) {
  for (auto* body : {&kernel.inner, &kernel.outer}) {
    for (auto& access : body->accesses) visit(access);
  }
}

/// Makes two axes of one. The second has `inner` indices, which must divide the extent.
void split_axis(Kernel& kernel, size_t axis, int64_t inner);

/// The kernel's extents, with 1 for the axes along which the access does not move.
Shape extents_read_by(const Kernel& kernel, const Access& access);

/// How many bytes the access touches at most.
double bytes_touched_by(const Kernel& kernel, const Access& access);

/// Whether the last of equal indices wins somewhere. The pieces of a split axis might be walked in another
/// order.
bool scatters_in_order(const Kernel& kernel);

}  // namespace rushlight::core
