#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Moves to the front, in their order, the guards that need no tensor's elements, with the reads and
/// the arithmetic that feed them. A call that does not fit then leaves before any work is done, and
/// no guard stands between kernels that could be fused. Run after functionalize.
void hoist_guards(Graph& graph);

/// Hoists only the reads of the caller's values, and the guards on those. It may run at any time.
void hoist_reads(Graph& graph);

}  // namespace rushlight::core
