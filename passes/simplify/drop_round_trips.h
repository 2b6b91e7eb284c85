#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Where a tensor or a part of it is copied, written and copied back, makes the writes on the tensor itself.
/// That is how a decomposed `.pt2` spells a write in place. Run after fold_constants.
void drop_round_trips(Graph& graph);

}  // namespace rushlight::core
