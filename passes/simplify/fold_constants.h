#pragma once

#include "runtime/facts/tuning.h"
#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Computes the tensors that depend only on constants, except those that would fail and those that
/// are cheaper to make than to read. Run after functionalize, and before remove_dead_code.
void fold_constants(Graph& graph, const Tuning& tuning);

}  // namespace rushlight::core
