#pragma once

#include "runtime/facts/tuning.h"
#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Merges each launch with those that it depends on, where one loop nest can do both: chains of maps, a
/// reduction's prologue and epilogue, a product's epilogue, and the write into a concatenation or into the
/// module's state. Removes the stores that nothing reads any more. Run after lower_to_kernels.
void fuse_kernels(Graph& graph, const Tuning& tuning);

}  // namespace rushlight::core
