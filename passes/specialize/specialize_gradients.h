#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Simplifies a backward graph by what is known of its inputs: which gradients are zero, which are not, and
/// which sizes are None. What the types declare needs no check. What only the profile shows is checked by a
/// prim::If, whose else-branch is the fallback. Returns that prim::If, or null if none was needed.
Node* specialize_gradients(Graph& graph);

}  // namespace rushlight::core
