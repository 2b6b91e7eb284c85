#pragma once

// Estimates of the cycles that a kernel waits for memory beyond the core's own caches, because of the order
// in which it walks there. `cache_bytes` is the threshold `slice_bytes`, of which those caches hold a few
// times.

#include "passes/launches.h"

namespace rushlight::core {

/// Of a working set that is walked again and again.
inline double share_that_misses(double bytes, double room) { return bytes > room ? 1 - room / bytes : 0; }

/// The prefetchers follow a run of neighbouring lines, but the start of each run is a miss.
double fetching_stalls(const Kernel& kernel, const Access& access, const Var& buffer, double cache_bytes);

/// A product reads all of its broadcast operand once for each panel.
double rereading_stalls(const Kernel& kernel, double cache_bytes);

}  // namespace rushlight::core
