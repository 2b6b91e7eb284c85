#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Tells each kernel, view and allocation which slots of the size table hold the real values of its
/// stand-ins. A view or allocation gets the attribute `slots`, with an entry for each size, each stride and
/// the offset, which is -1 for a fixed number. A call of a custom operator gets such a list for each result.
/// Run once the kernels are final.
void bind_sizes(Graph& graph);

}  // namespace rushlight::core
