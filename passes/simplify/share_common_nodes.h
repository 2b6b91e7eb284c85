#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Common subexpression elimination. Run after functionalize, when tensors are pure values. Nodes whose
/// identity a program could observe (rl::Own, rl::Alias, objects and containers that escape) are never
/// merged.
void share_common_nodes(Graph& graph);

}  // namespace rushlight::core
