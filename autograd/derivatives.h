#pragma once

// The one table of derivatives. Each is a formula in script, so it fuses and can be differentiated again.

#include <string_view>
#include <vector>

#include "runtime/ir/derivative.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {

const Derivatives& derivatives_of(const Operator& op);

/// A row of derivative_table.txt, whose head explains the formulas.
struct Formulas {
  enum Style : uint8_t {
    Holomorphic,   ///< For complex numbers, it holds between two conjugations.
    Conjugating,   ///< It sees to complex numbers itself.
    Broadcasting,  ///< Holomorphic, of a composite that broadcasts as elementwise primitives do.
  };

  std::string_view operators;  ///< Between spaces.
  std::string_view text;       ///< A line for each argument, such as "self: grad * other".
  Style style = Holomorphic;
};

std::span<const Formulas> derivative_table();

/// For an operator that the table does not know. With no formulas, it has no derivative.
const Derivatives& compile_derivatives(const Operator& op, const Formulas* formulas);

}  // namespace rushlight::core
