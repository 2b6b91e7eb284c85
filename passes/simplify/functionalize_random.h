#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Reads the generator once, at the start, gives each draw that offset plus a constant, and writes the
/// generator once, at the end, when nothing can fail any more. The draws are then pure: an unused one may be
/// removed, and the generator still advances past it. A graph without draws is left alone. Run on
/// partial_evaluate's result, which is straight-line code.
void functionalize_random(Graph& graph);

}  // namespace rushlight::core
