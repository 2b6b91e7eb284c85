#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Moves each buffer that only launches use to a fixed offset in the arena. Buffers that are never
/// alive together share memory. Run when the launches are in their final order.
void plan_arena(Graph& graph);

}  // namespace rushlight::core
