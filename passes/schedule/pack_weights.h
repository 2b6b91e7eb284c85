#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Gives each product the register tiling that the back end prefers. A constant vector operand is packed at
/// compile time, in the order in which the tiles read it, unless the budget has no room for that. If another
/// version has packed it already, the tiling follows that form. Any other vector operand that is not dense
/// along the vector axis is copied at run time into a buffer that is. Run after fuse_kernels, since a tiled
/// kernel's axes are fixed.
void pack_weights(Graph& graph, const Backend& backend, const std::shared_ptr<Budget>& budget);

}  // namespace rushlight::core
