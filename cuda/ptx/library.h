#pragma once

#include "runtime/kernel/kernel.h"

// The functions that other back ends leave to the C library, which a GPU does not have.

namespace rushlight::core::cuda::ptx {

bool can_emit(ScalarOp op);

/// The function as a float64 body for emit_inline. For SinWhere and CosWhere it serves only large arguments.
const Body& library_function(ScalarOp op, DType type);

}  // namespace rushlight::core::cuda::ptx
