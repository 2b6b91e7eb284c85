#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Moves launches that give the same result in every trip in front of their loop. A product that does not
/// depend on earlier trips, such as the projection of a recurrent cell's input, becomes one product for all
/// trips. Run on launches that are not fused yet. Tiled products stay where they are.
void hoist_from_loops(Graph& graph);

}  // namespace rushlight::core
