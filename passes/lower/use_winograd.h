#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Rewrites a float32 convolution with constant 3x3 filters as a transform of its input's tiles, a batch of
/// matrix products and a transform back, where that costs less. Run after fuse_kernels. The pipeline runs it
/// only if the threshold `winograd` is 1, because rounding errors spread over a whole tile.
///
/// An infinity or NaN would spread too, so the last kernel fails on one, and the interpreter gives the
/// answer.
void use_winograd(Graph& graph, const Backend& backend);

}  // namespace rushlight::core
