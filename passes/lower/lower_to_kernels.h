#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Gives every tensor a buffer, and makes an rl::Launch of each operator that the back end accepts. A scatter
/// writes in place if the old contents are dead. It writes into the caller's tensor only after the last node
/// that can fail. Run after functionalize. Afterwards, a buffer that a launch writes overlaps no other
/// buffer.
void lower_to_kernels(Graph& graph, const Backend& backend);

}  // namespace rushlight::core
