#pragma once

#include "runtime/ir/function.h"
#include "runtime/support/context.h"

namespace rushlight::core {

/// Runs a function on the stack machine, without profiling. May move from `arguments`, which must
/// be one for each parameter.
Value interpret(const Function& function, std::span<Value> arguments, Context& context);

/// Compiles all the script that the graph may call, which would otherwise wait for its first use.
void compile_callees(const Graph& graph);

}  // namespace rushlight::core
