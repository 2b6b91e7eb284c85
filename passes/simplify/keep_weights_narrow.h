#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Where a float32 product reads a weight that was converted from 8 or 16 bits, lets it read the original,
/// which is a quarter or half of the bytes. With `rounds_products`, it also rounds float32 weights to
/// bfloat16. Run after fold_weights, and before fold_constants.
void keep_weights_narrow(Graph& graph, const Backend& backend, bool rounds_products);

}  // namespace rushlight::core
