#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Gives a specialized graph its final form, `If(TypeCheck(...)) { body } else { fallback }`. The one
/// check gathers the guards on the inputs and on attributes that are always safe to read; the others
/// stay in the body, and leave for the same fallback. Run last.
void insert_guards(Graph& graph);

}  // namespace rushlight::core
