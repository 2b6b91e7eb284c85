#pragma once

#include "runtime/kernel/scalar/program.h"

namespace rushlight::core {

/// Gives machine code to each loop that `lower_loop` takes, inner ones included. For a graph that has kept
/// its loops and its profile, and that no other pass changes afterwards.
void compile_scalar_loops(Graph& graph, scalar::CodeGenerator& generator);

}  // namespace rushlight::core
