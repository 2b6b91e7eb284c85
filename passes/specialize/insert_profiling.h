#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Counts the runs of every block, and routes every value that can vary through a profile node at
/// its definition, since any of them may become a region's input. Profile nodes that are there
/// already get empty records.
void insert_profiling(Graph& graph);

void remove_profiling(Graph& graph);

/// Routes one value through a new profile node, placed before `position`.
Node& profile_value(Var* var, Node& position, std::shared_ptr<Payload> record);

}  // namespace rushlight::core
