#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Gives a specialized graph its final form, `If(TypeCheck(...)) { body } else { fallback }`. The one
/// check gathers the guards on the inputs and on attributes that are always safe to read; the others
/// stay in the body, and leave for the same fallback. Run last.
void insert_guards(Graph& graph);

/// Moves `body` and the graph's results into a last branch, whose other side is the fallback.
Node& guard_body(Graph& graph, const std::vector<Node*>& body, Var* condition);

}  // namespace rushlight::core
