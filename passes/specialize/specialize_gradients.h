#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Simplifies a backward graph by what is known of its inputs: which gradients are zero, which are not, and
/// which sizes are None. What the types declare needs no check. What only the profile says goes behind a
/// guard, whose else-branch is the fallback; that prim::If is returned, and null if there is none.
Node* specialize_gradients(Graph& graph);

}  // namespace rushlight::core
