#pragma once

#include "runtime/facts/tuning.h"
#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Gives a KernelLoop payload to each loop whose block has nothing but launches, in which only the offsets
/// change from trip to trip, by equal steps. The whole loop then becomes one function. Run once the kernels
/// have their final form.
void fuse_loops(Graph& graph, const Tuning& tuning);

}  // namespace rushlight::core
