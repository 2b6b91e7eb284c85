#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Common subexpression elimination. Run after functionalize: a tensor is then only its contents, and
/// whatever has an identity that could be seen (rl::Own, rl::Alias, containers, objects) is never merged.
void share_common_nodes(Graph& graph);

}  // namespace rushlight::core
