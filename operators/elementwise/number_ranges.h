#pragma once

#include <optional>

#include "runtime/ir/operator.h"

// Where PyTorch converts a plain number to a tensor's dtype, it fails if the number is out of that dtype's
// range.

namespace rushlight::core {

/// The largest finite value of a floating-point dtype, or of the parts of a complex one.
double largest_float(DType dtype);

/// Fails unless the number is in range. A float may be infinite or NaN for a floating-point dtype, and a
/// negative int wraps round for an unsigned one.
void check_fits(const Value& number, DType dtype);

/// Whether no number of this kind is out of range.
bool holds_every(DType dtype, Value::Tag kind);

/// The dtype that a plain number must fit as this argument of an elementwise operator, if any.
std::optional<DType> coefficient_range(const Operator& op, size_t argument, DType result);

/// Checks every plain number among the arguments against its `coefficient_range`.
void check_coefficients(const Args& args, DType result);

}  // namespace rushlight::core
