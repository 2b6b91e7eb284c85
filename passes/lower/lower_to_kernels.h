#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Gives every tensor a buffer, and makes an rl::Launch of each operator that the back end accepts.
/// A scatter writes in place wherever the old contents are dead, in the caller's tensor too once
/// nothing can fail any more. Run after functionalize. Afterwards, distinct inputs of launches that
/// are written never overlap.
void lower_to_kernels(Graph& graph, const Backend& backend);

}  // namespace rushlight::core
