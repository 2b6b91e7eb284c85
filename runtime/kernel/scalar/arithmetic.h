#pragma once

#include "runtime/kernel/scalar/writer.h"

namespace rushlight::core {
struct Operator;
}

namespace rushlight::core::scalar {

/// Whether the operator has steps of its own for these operands.
bool can_write(const Operator& op, std::span<const Number> operands);

/// Writes those steps. They give the operator's own result, and give up where it would raise an error.
Number write_operator(Writer& writer, const Operator& op, std::span<const Number> operands);

/// For `is` and `is not`, their result for two Nones. Nothing for any other operator.
std::optional<bool> result_for_nones(const Operator& op);

}  // namespace rushlight::core::scalar
