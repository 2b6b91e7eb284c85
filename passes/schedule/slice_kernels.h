#pragma once

#include "runtime/facts/tuning.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Cuts large launches into slices for threads to share. Neighbours that can be cut alike run slice by slice,
/// so that what they hand on stays in the cache: this fuses attention, softmax and normalizations. The slices
/// do not depend on `threads`, and so no result does. Run after pack_weights.
void slice_kernels(Graph& graph, const Backend& backend, const Tuning& tuning, int threads);

}  // namespace rushlight::core
