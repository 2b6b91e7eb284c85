#pragma once

#include "runtime/kernel/expr.h"

// No back end knows uint16, uint32 or float8. A kernel moves their bits as integers of the same size, and
// converts those with ordinary instructions.

namespace rushlight::core {

/// The dtype as which a kernel loads and stores elements of `dtype`.
DType stored_as(DType dtype);
/// The value of what was loaded as `stored_as(dtype)`, in the register type of `dtype`.
Expr from_stored_bits(Expr bits, DType dtype);
/// The reverse. It rounds a float, and wraps an integer around.
Expr to_stored_bits(Expr value, DType dtype);

}  // namespace rushlight::core
