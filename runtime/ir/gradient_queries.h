#pragma once

#include "runtime/ir/function.h"

namespace rushlight::core {

/// Whether the method, or anything that it may call, takes gradients or sets `requires_grad`. Only such
/// methods run with a tape. `root` is the module, which is searched for the targets of calls through
/// interfaces.
bool takes_gradients(const Function& method, const Value& root);

/// Whether this is a backward graph, in which an undefined tensor stands for a gradient of zero.
bool is_backward_graph(const Graph& graph);

}  // namespace rushlight::core
