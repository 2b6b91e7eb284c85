#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Makes constants of the tensors that partial_evaluate marked as frozen; its guard on their epoch
/// keeps that true. A weight that escapes stays the instance's own tensor.
void fold_weights(Graph& graph);

}  // namespace rushlight::core
