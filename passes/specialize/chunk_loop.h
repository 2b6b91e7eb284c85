#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Puts loops in front of a counted loop that do most of its trips in chunks of `trips`, and then of an
/// eighth of that. A chunk sees the tensors and lists that the counter indexes through windows that move
/// along, and appends to lists of its own. So all chunks look alike, and one unrolled region serves them. The
/// loop itself is left with the remaining trips, which include any whose index is out of range.
///
/// Does nothing to a loop whose behaviour that could change. The loop must lie in a profiled graph's
/// outermost block.
void chunk_loop(Node& loop, int64_t trips);

}  // namespace rushlight::core
