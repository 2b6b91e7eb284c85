#pragma once

// The one table of derivatives. Each is a formula in script, so it fuses and can be differentiated again.

#include <string_view>
#include <vector>

#include "runtime/ir/derivative.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {

const Derivatives& derivatives_of(const Operator& op);

/// A row of derivative_table.txt. The comment at the top of that file explains the formulas.
struct Formulas {
  enum Style : uint8_t {
    Holomorphic,   ///< For complex numbers, the formula is applied between two conjugations.
    Conjugating,   ///< The formula handles complex numbers itself.
    Broadcasting,  ///< Holomorphic, for a composite that broadcasts as elementwise primitives do.
  };

  std::string_view operators;  ///< The operators' names, separated by spaces.
  std::string_view text;       ///< A line for each argument, such as "self: grad * other".
  Style style = Holomorphic;
};

std::span<const Formulas> derivative_table();

/// Compiles the derivative rules of an operator that is not in the table. If `formulas` is null, the operator
/// has no derivative.
const Derivatives& compile_derivatives(const Operator& op, const Formulas* formulas);

}  // namespace rushlight::core
