#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Chooses which dimension of each temporary is the innermost, by the estimated cost of the kernels that use
/// it. Between convolutions, for example, that is often the channels. Run after fuse_kernels and before
/// pack_weights.
void choose_layouts(Graph& graph, const Backend& backend);

}  // namespace rushlight::core
