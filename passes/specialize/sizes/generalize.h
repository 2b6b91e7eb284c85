#pragma once

#include "passes/specialize/partial_evaluate.h"

namespace rushlight::core {

/// What the profile has seen of the sizes that come into a graph.
enum class SizeChanges : uint8_t {
  None,
  Some,      ///< At some time since the model was loaded.
  Constant,  ///< In nearly every profiled run, the call at hand included.
};

SizeChanges find_size_changes(const Graph& graph, const CallSample& call);

/// Like partial_evaluate, but for any values of the sizes that have changed: the graph starts with an
/// rl::BindSizes, and its layouts hold stand-ins. It evaluates the graph twice, with other sizes, and
/// compares. Without a graph, the result may name a barrier, past which the work itself depends on the sizes.
/// With `takes_all_ints`, ints that have changed count as sizes even where no tensor has them.
Specialization generalize(const Graph& graph, const CallSample& call, bool tape_escapes, const Tuning& tuning,
                          bool takes_all_ints);

}  // namespace rushlight::core
