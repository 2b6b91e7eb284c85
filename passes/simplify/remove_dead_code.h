#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Removes the nodes of a specialized graph whose results are unused. Writes stay, and so does
/// whatever might fail, since an error is an effect too.
void remove_dead_code(Graph& graph);

}  // namespace rushlight::core
