#pragma once

#include "runtime/kernel/scalar/program.h"

namespace rushlight::core {

/// Compiles each loop that `lower_loop` accepts, inner ones included. The graph must still have its loops and
/// its profile, and no pass may change it afterwards.
void compile_scalar_loops(Graph& graph, scalar::CodeGenerator& generator);

}  // namespace rushlight::core
