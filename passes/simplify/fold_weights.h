#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Makes constants of the tensors that partial_evaluate marked as frozen. The guard on their epoch fails if
/// one of them is written. A weight that escapes from the region stays the instance's own tensor.
void fold_weights(Graph& graph);

}  // namespace rushlight::core
