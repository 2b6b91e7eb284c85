#pragma once

#include <functional>

#include "runtime/ir/function.h"

namespace rushlight::core {

/// Makes what runs a region's graph, which has been profiled `runs` times as part of its parent.
using RegionMaker = std::function<std::shared_ptr<Callable>(std::unique_ptr<Graph> graph, uint64_t runs)>;

/// Cuts a graph that has been profiled `runs` times at `barrier`, one of its own nodes, and wherever else an
/// effect or a data-dependent shape has run. Each stretch between cuts that computes on tensors becomes an
/// rl::Region, as do the insides of a branch, loop or script operator that is a cut.
void cut_regions(Graph& graph, const Node& barrier, uint64_t runs, const RegionMaker& make_region);

/// Whether any part of the graph that has run computes on tensors.
bool computes_on_tensors(const Graph& graph);

}  // namespace rushlight::core
