#pragma once

#include <unordered_map>

#include "runtime/ir/graph.h"

// Which of the sizes that come into a graph should be variables.

namespace rushlight::core {

struct CallSample;

/// What the profile has seen of them.
enum class SizeChanges : uint8_t {
  None,
  Some,      ///< At some time since the model was loaded.
  Constant,  ///< In nearly every profiled run, the sample call included.
};
SizeChanges find_size_changes(const Graph& graph, const CallSample& call);

/// The dimensions of the sample call's tensors that an exported program has left open.
using OpenSizes = std::unordered_map<const Tensor*, Shape>;
OpenSizes find_open_sizes(const Graph& graph, const CallSample& call);

}  // namespace rushlight::core
