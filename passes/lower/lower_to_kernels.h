#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Gives every tensor a buffer, and makes an rl::Launch of each operator that the back end accepts. A scatter
/// writes in place if the old contents are dead. If it writes into the caller's tensor before the last node
/// that can fail, an rl::Save precedes it; a GPU works on a copy instead. Run after functionalize.
/// Afterwards, a buffer that a launch writes overlaps no other buffer.
void lower_to_kernels(Graph& graph, const Backend& backend);

}  // namespace rushlight::core
