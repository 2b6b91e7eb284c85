#pragma once

#include "interpreter/native_loop.h"

namespace rushlight::core::scalar {

/// Null unless the loop changes only numbers, and all that it often runs is free of effects and of work on
/// tensors. Its code gives up on reaching anything else.
std::shared_ptr<NativeLoop> lower_loop(const Node& loop);

}  // namespace rushlight::core::scalar
