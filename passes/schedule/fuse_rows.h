#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// For a GPU, puts a reduction along rows and the launches that go on with the same rows in an rl::Sweep,
/// which becomes one kernel. That is how softmax and the normalizations are fused. Run after fuse_loops.
void fuse_rows(Graph& graph, const Backend& backend);

}  // namespace rushlight::core
