#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// For a GPU, joins launches into as few rl::Replay nodes as possible: one, unless the host needs a
/// tensor's elements in between. Run after compile_kernels.
void group_launches(Graph& graph, const Backend& backend);

}  // namespace rushlight::core
