#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// For a GPU, joins launches, sweeps and loops of launches into rl::Replay nodes, and compiles those. A block
/// gets one, unless the host needs a tensor's elements in between. Run after plan_arena.
void group_launches(Graph& graph, Backend& backend);

}  // namespace rushlight::core
