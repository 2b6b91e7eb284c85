#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Tiles each product as the back end prefers. A constant operand is packed now, in the order in which
/// the tiles read it; another that is not dense along the vector axis gets a copy that is.
/// Run after fuse_kernels, since a tiled kernel's axes are fixed.
void pack_weights(Graph& graph, const Backend& backend);

}  // namespace rushlight::core
