#pragma once

#include "runtime/facts/tuning.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Where a large gather or scatter uses each index for a whole row, checks the indices in a launch of their
/// own, which serves all that use them. The gather or scatter then cannot fail, so it may be split, repeated
/// or dropped, and its loops have no 64-bit arithmetic. Run after lower_to_kernels, and before fusion.
void hoist_index_checks(Graph& graph, const Backend& backend, const Tuning& tuning);

}  // namespace rushlight::core
