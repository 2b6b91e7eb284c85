#pragma once

// Which maps are worth computing again in their readers. See forward_stores.h.

#include "runtime/kernel/kernel.h"

namespace rushlight::core {

inline constexpr size_t most_repeated_accesses = 8;

/// The store of a map that has no other effect. It has the last access, which no load shares. Null for any
/// other kernel.
const Access* only_store_of(const Kernel& kernel);

/// Whether computing one of the map's results is about as cheap as loading it, without the store.
bool is_light(const Kernel& kernel, const Access& store);

/// Whether a light map stays so in this reader, which may repeat or transpose its results.
bool suits_reader(const Kernel& map, const Kernel& reader, const Access& load);

}  // namespace rushlight::core
