#pragma once

#include "runtime/value/containers.h"

// Operations on the whole tree of values under a module.

namespace rushlight::core {

/// Freezes all that `root` reaches and that is not frozen yet. A later write advances `epoch`.
void freeze_state(const Value& root, const std::shared_ptr<Epoch>& epoch);

/// A deep copy with the same aliasing. What is frozen in `from` becomes frozen in `to`, with its
/// identity, and shares its bytes until either side writes. Without `to`, marks and gradients stay behind.
Value clone_state(const Value& root, const Epoch& from, const std::shared_ptr<Epoch>& to);

/// Whether any tensor that `root` reaches lies in `storage`. Does not allocate.
bool reaches_storage(const Value& root, const Storage& storage);

}  // namespace rushlight::core
