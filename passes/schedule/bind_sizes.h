#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Tells each kernel, view and allocation where in the size table it finds the numbers for its stand-ins. A
/// node gets the attribute `slots`: one for each size and stride and then one for its offset, or -1. A call
/// of the host gets such a list for each result. Run once the kernels are final.
void bind_sizes(Graph& graph);

}  // namespace rushlight::core
