#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// For a GPU, drops the launches that write zeros around a convolution's input. The product then takes zero
/// in place of what it would load there: its inner body tests positions, which are the accesses without a
/// buffer, and selects zero if one is negative. Run after the passes that expect two plain loads in a Dot.
void fold_padding(Graph& graph, const Backend& backend);

}  // namespace rushlight::core
