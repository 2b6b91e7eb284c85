#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Raises the error for an rl::Missing. For a custom operator, that shows the schema to register: the node's
/// attribute `schema`, or else what its inputs and uses suggest.
[[noreturn]] void refuse_missing(const Node& missing);

}  // namespace rushlight::core
