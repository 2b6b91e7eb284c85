#pragma once

#include "runtime/kernel/kernel.h"

// The functions that other back ends leave to the C library, which a GPU does not have.

namespace rushlight::core::cuda::ptx {

/// SinWhere or CosWhere of a large argument, as a float64 body for emit_inline.
const Body& library_function(ScalarOp op, DType type);

}  // namespace rushlight::core::cuda::ptx
