#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Gives each launch its machine code. Offsets move out of the kernels into the launches first, so
/// that the trips of an unrolled loop share their code. Run when the kernels are final.
void compile_kernels(Graph& graph, Backend& backend);

}  // namespace rushlight::core
