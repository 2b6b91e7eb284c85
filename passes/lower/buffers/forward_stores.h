#pragma once

#include "runtime/facts/tuning.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Lets a large kernel compute an element again in place of loading it, where that moves less memory: for a
/// fill, a copy, a gather of rows or an outer product. A map that reads what was written in pieces, as by
/// `cat`, is first split into those pieces. Run before fusion, and follow it with remove_dead_stores.
void forward_stores(Graph& graph, const Backend& backend, const Tuning& tuning);

}  // namespace rushlight::core
