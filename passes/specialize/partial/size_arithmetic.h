#pragma once

#include "runtime/ir/operator.h"

// Script's operators on ints, as operations on sizes.

namespace rushlight::core::partial {

/// Whether `size_arithmetic` knows the operator.
bool is_size_arithmetic(const Operator& op);
/// Nothing if it is not known, or if the interpreter would fail or wrap around in the sample call.
std::optional<Size> size_arithmetic(const Operator& op, const Sizes& operands);

bool is_size_comparison(const Operator& op);
std::optional<Condition> size_comparison(const Operator& op, const Sizes& operands);

}  // namespace rushlight::core::partial
