#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Reads the generator once, at the start, gives each draw that offset plus a constant, and writes the
/// generator once, at the end, when nothing can fail any more. The draws are then pure, so an unused
/// one may be removed and still counts. A graph without draws is left alone. Run on partial_evaluate's
/// result, in which the branches taken and the trips of loops lie in one line.
void functionalize_random(Graph& graph);

}  // namespace rushlight::core
