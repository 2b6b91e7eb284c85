#pragma once

#include "runtime/kernel/expr.h"
#include "runtime/value/value.h"

// A number that bounds a tensor's elements, as in clamp, may lie outside the range of their dtype. For
// integers, a lower bound below the range or an upper bound above it has no effect, and is accepted. Anything
// else fails, as in PyTorch.

namespace rushlight::core {

void check_bound(std::string_view name, const Value& bound, bool is_lower, DType dtype);
/// The same for a number that is only known when the kernel runs.
void check_bound(Expr bound, bool is_lower, DType dtype);

/// A checked bound, moved into the range so that converting it does not wrap.
Expr saturated_bound(Expr bound, bool is_lower, DType dtype);

}  // namespace rushlight::core
