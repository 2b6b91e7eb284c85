#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Removes the launches that cannot fail, and write only elements of temporaries that nothing reads.
void remove_dead_stores(Graph& graph);

}  // namespace rushlight::core
