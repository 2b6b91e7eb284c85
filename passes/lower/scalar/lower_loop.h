#pragma once

#include "interpreter/native_loop.h"

namespace rushlight::core::scalar {

/// Lowers a prim::Loop to a scalar program. Null unless the loop changes only numbers, and its frequent paths
/// have no effects and no tensor work. On any other path, the code hands that trip back to the interpreter.
std::shared_ptr<NativeLoop> lower_loop(const Node& loop);

}  // namespace rushlight::core::scalar
