#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Turns each `copy_` and `rl::scatter_into`, and so every in-place operator, into an rl::Scatter that makes
/// a new value, which later readers see through any view. The caller's tensors are written last, by
/// rl::Commit, so nothing is visible until the graph can no longer fail. A host's operator becomes an
/// rl::auto_functionalized, and since it may throw, all earlier writes are committed before it.
/// Run on partial_evaluate's result, in which each view lies just before its user.
void functionalize(Graph& graph);

}  // namespace rushlight::core
