#pragma once

#include "runtime/ir/function.h"

namespace rushlight::core {

/// Whether the method, or anything that it may call, asks for gradients or marks a tensor. Only such calls
/// get a tape. `root` is a module, under which calls through interfaces are looked for.
bool takes_gradients(const Function& method, const Value& root);

/// Whether the graph is in the form in which an undefined tensor is a gradient of zero.
bool is_backward_graph(const Graph& graph);

}  // namespace rushlight::core
