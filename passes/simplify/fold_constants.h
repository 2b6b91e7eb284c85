#pragma once

#include "runtime/facts/tuning.h"
#include "runtime/ir/graph.h"
#include "runtime/value/constant_store.h"

namespace rushlight::core {

/// Computes the tensors that depend only on constants, except those that would fail and those that
/// are cheaper to make than to read. Run after functionalize, and before remove_dead_code.
void fold_constants(Graph& graph, const Tuning& tuning, ConstantStore& store);

}  // namespace rushlight::core
