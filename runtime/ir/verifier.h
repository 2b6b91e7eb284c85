#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Says what is wrong with the graph's scopes, use lists, arities or types, or "" if nothing is.
std::string find_fault(const Graph& graph);

}  // namespace rushlight::core
