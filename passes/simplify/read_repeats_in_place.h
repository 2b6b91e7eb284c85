#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Where a product or attention reads a copy that only repeats elements, as of key heads that several query
/// heads share, lets it read the original. Maps and reductions need no such help, since they fuse with the
/// copy. Run after functionalize, and before remove_dead_code.
void read_repeats_in_place(Graph& graph, const Backend& backend);

}  // namespace rushlight::core
