#pragma once

#include <functional>

#include "runtime/ir/function.h"

namespace rushlight::core {

/// Makes the executor for a region's graph, which has been profiled `runs` times as part of its parent.
using RegionMaker = std::function<std::shared_ptr<Callable>(std::unique_ptr<Graph> graph, uint64_t runs)>;

/// Splits a graph into regions. It cuts at `barrier`, a node of the outermost block, and wherever else the
/// profile saw an effect or a data-dependent shape. Each run of nodes between cuts that computes on tensors
/// becomes an rl::Region. If a cut is a branch, a loop or an operator in script, its insides become regions
/// too. The graph has been profiled `runs` times.
void cut_regions(Graph& graph, const Node& barrier, uint64_t runs, const RegionMaker& make_region);

/// Whether any part of the graph that has run computes on tensors.
bool computes_on_tensors(const Graph& graph);

}  // namespace rushlight::core
