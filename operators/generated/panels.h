#pragma once

#include "runtime/kernel/cost_model.h"
#include "runtime/value/packing.h"

// How a product's operand is packed, and how a kernel reads it then. The compiler and the profiled tier share
// this, so that each can use what the other has packed.

namespace rushlight::core {

/// Packs the elements of an access whose numbers are constant, in the order of the kernel's axes, with `axis`
/// as the columns.
Packing packing_of(const Kernel& kernel, const Access& access, size_t axis, int64_t width);

/// Makes the access read from the packed form of its buffer, and returns the axis of its columns. `origin` is
/// where that buffer starts in the packing's source. Returns nothing, and changes nothing, if the form lacks
/// some of the elements or has them in an order that strides cannot follow.
std::optional<size_t> read_packed(const Kernel& kernel, Access& access, int64_t origin,
                                  const Packing& packing);

/// Like `read_packed`, for one of a Dot's two operands. Also gives the kernel the tiling and the order of
/// terms that suit the form.
bool tile_over(Kernel& kernel, size_t operand, int64_t origin, const Packing& packing,
               const CostModel& costs);

/// The group in which to pack this operand of a Dot, whose terms are in the order of the other operand.
int64_t group_for(const Kernel& kernel, size_t operand, const CostModel& costs);

/// Sorts and joins a Dot's reduced axes, so that this operand's strides descend.
void order_terms_by(Kernel& kernel, size_t operand);

}  // namespace rushlight::core
