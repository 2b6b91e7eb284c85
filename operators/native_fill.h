#pragma once

#include "runtime/ir/operator.h"

namespace rushlight::core {

/// The fill function of every operator that has a native kernel.
void fill_natively(const Args& args, std::span<const TensorRef> results);

}  // namespace rushlight::core
