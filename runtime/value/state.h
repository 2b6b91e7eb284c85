#pragma once

#include <functional>

#include "runtime/value/containers.h"

// Operations on the whole tree of values under a module.

namespace rushlight::core {

/// Null for a kind of value that cannot be frozen.
const Freeze* freeze_of(const Value& value);

/// Freezes all that `root` reaches and that is not frozen yet. A later write advances `epoch`.
void freeze_state(const Value& root, const std::shared_ptr<Epoch>& epoch);

/// A deep copy with the same aliasing. What is frozen in `from` becomes frozen in `to`, keeps its identity,
/// and shares its bytes until either side writes. If `to` is null, the copy is for the host: it has no
/// `is_marked` or `grad`, and tensors with view flags are resolved.
Value clone_state(const Value& root, const Epoch& from, const std::shared_ptr<Epoch>& to);

using SeeCopy = std::function<void(Tensor& original, const Tensor& copy)>;

/// A deep copy that the compiler's thread can read while the original changes. It keeps the original's
/// epochs. Only its frozen tensors have elements.
Value outline_state(const Value& root, const SeeCopy& see_copy);

/// Calls `visit` for each tensor that `root` reaches and for its `grad`, perhaps more than once.
void visit_tensors(const Value& root, const std::function<void(Tensor&)>& visit);

/// Whether any tensor that `root` reaches lies in `storage`. Does not allocate.
bool reaches_storage(const Value& root, const Storage& storage);

}  // namespace rushlight::core
