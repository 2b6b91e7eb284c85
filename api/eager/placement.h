#pragma once

// In eager mode the host reads and writes a tensor's home memory at any time, so no mirror may be trusted
// from one operator or call to the next.

#include <algorithm>
#include <functional>

#include "runtime/support/context.h"
#include "runtime/value/containers.h"

namespace rushlight::core {

using Tensors = SmallVector<TensorRef, 8>;

/// Appends the tensors in a value, looking through tuples, lists and dicts but not objects.
void list_tensors(const Value& value, Tensors& tensors);

/// The GPU that any of them is on. Fails if they are on two.
std::optional<int> gpu_among(const Tensors& tensors);

/// Brings each tensor's home up to date.
void settle_all(const Tensors& tensors);

/// Changes a storage's home. That does not count as a write.
void move_home(Storage& storage, Accelerator* accelerator);

/// Makes the context's GPU the home of the results that are new: those that `is_old` rejects.
void place_results(const Value& result, Context& context, const std::function<bool(const Storage&)>& is_old);

inline bool has_storage(std::span<const TensorRef> tensors, const Storage& storage) {
  return std::ranges::any_of(tensors,
                             [&](const TensorRef& tensor) { return &tensor->storage() == &storage; });
}
inline bool has_storage(const Tensors& tensors, const Storage& storage) {
  return has_storage(std::span(tensors.data(), tensors.size()), storage);
}

}  // namespace rushlight::core
