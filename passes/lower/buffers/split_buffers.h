#pragma once

#include "runtime/facts/tuning.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Where no access but a fill crosses from some columns of a large temporary to the others, gives each group
/// of columns a buffer of its own. Each can then be fused away, or get its own layout. Run before fusion.
void split_buffers(Graph& graph, const Backend& backend, const Tuning& tuning);

}  // namespace rushlight::core
