#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core::exported {

/// Turns `view` into `reshape`, except where something writes to the viewed memory later.
///
/// An export drops `contiguous()` and turns `reshape` into `view` wherever its example's strides allow, and
/// a call's strides may differ. A copy then gives the same values, but it would miss a write.
void relax_views(Graph& graph);

}  // namespace rushlight::core::exported
