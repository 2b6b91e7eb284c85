#pragma once

#include "runtime/ir/function.h"

namespace rushlight::core {

/// Whether a call of the method needs a tape: it, or anything that it may call, asks for gradients, marks a
/// tensor, or could tell that nothing is recorded. `root` is a module, under which calls through interfaces
/// are looked for.
bool takes_gradients(const Function& method, const Value& root);

/// Whether the method may take a gradient with `create_graph`. A call through an interface may do anything.
bool may_differentiate_twice(const Function& method);

/// Whether this is a backward graph, in which an undefined tensor stands for a gradient of zero.
bool is_backward_graph(const Graph& graph);

}  // namespace rushlight::core
