#pragma once

#include "runtime/kernel/kernel.h"

// The functions that other back ends leave to the C library, which a GPU does not have.

namespace rushlight::core::cuda::ptx {

bool can_emit(ScalarOp op);

/// For emit_inline, computed in float64. For SinWhere and CosWhere it is the function of a large argument.
const Body& library_function(ScalarOp op, DType type);

}  // namespace rushlight::core::cuda::ptx
