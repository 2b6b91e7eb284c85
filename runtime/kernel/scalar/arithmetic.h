#pragma once

// Lowers cheap operators on numbers, such as `+` and `<`, to steps of a scalar program.

#include "runtime/kernel/scalar/writer.h"

namespace rushlight::core {
struct Operator;
}

namespace rushlight::core::scalar {

/// Whether `write_operator` handles the operator with these operands. If not, the code must call it.
bool can_write(const Operator& op, std::span<const Number> operands);

/// Appends steps that compute exactly the operator's result. Where the operator would raise an error, they
/// jump to `Writer::give_up`.
Number write_operator(Writer& writer, const Operator& op, std::span<const Number> operands);

/// For `is` and `is not`, their result for two Nones. Nothing for any other operator.
std::optional<bool> result_for_nones(const Operator& op);

}  // namespace rushlight::core::scalar
