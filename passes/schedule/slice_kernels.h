#pragma once

#include "runtime/facts/tuning.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Splits large launches into slices that threads can share. Neighbouring launches that split the same way
/// form a sweep, and run slice by slice, so that their intermediate results stay in the cache. This is how
/// attention, softmax and normalizations are fused. The slices do not depend on `threads`, and so no result
/// does. Run after pack_weights.
void slice_kernels(Graph& graph, const Backend& backend, const Tuning& tuning, int threads);

}  // namespace rushlight::core
