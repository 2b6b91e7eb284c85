#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Replaces calls of script functions and methods by their bodies, so that each call site is profiled
/// by itself. Locations keep the call stack. Operators written in script stay whole, as do recursive
/// calls, callees that do not compile, and whatever is left once the graph has grown very large.
void inline_calls(Graph& graph);

}  // namespace rushlight::core
