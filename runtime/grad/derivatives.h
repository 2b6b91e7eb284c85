#pragma once

// The one table of derivatives. Each is a formula in script, so it fuses and can be differentiated again.

#include <string_view>
#include <vector>

#include "runtime/ops/operator.h"

namespace rushlight::core {

/// How an operator's gradient reaches one of its arguments.
struct Derivative {
  /// What one of the function's parameters after the gradients is given. Only these values are saved.
  struct Source {
    enum class Kind : uint8_t { Result, Argument, ArgumentSize } kind;
    size_t index;
  };

  /// Null if there is no derivative.
  const Function* for_real = nullptr;
  const Function* for_complex = nullptr;
  std::vector<Source> sources;
  /// The results count as not depending on the argument.
  bool is_constant = false;
};

struct Derivatives {
  std::vector<Derivative> by_argument;
  bool has_formulas = false;
  /// The formulas give the result's size, which has to be summed to the argument's.
  bool broadcasts = false;
  /// The parameter `requires_grad`, of an operator that makes a tensor.
  std::optional<size_t> marking_flag;
};

const Derivatives& derivatives_of(const Operator& op);

/// A row of the table. In a formula, `grad` and `result` belong to the first result, and `grad1` and
/// `result1` to the second; among several gradients some may be undefined. For an argument `x`, `x_size` is
/// its size. A number arrives as a tensor without dimensions, and as it is in `x_given`. The formula `none`
/// makes the argument a constant.
struct Formulas {
  enum Style : uint8_t {
    Holomorphic,   ///< For complex numbers, it holds between two conjugations.
    Conjugating,   ///< It sees to complex numbers itself.
    Broadcasting,  ///< Holomorphic, of a composite that broadcasts as elementwise primitives do.
  };

  std::string_view operators;  ///< Between spaces.
  std::string_view text;       ///< "self: grad * other; other: grad * self".
  Style style = Holomorphic;
};

std::span<const Formulas> derivative_table();

/// For an operator that the table does not know. With no formulas, it has no derivative.
const Derivatives& compile_derivatives(const Operator& op, const Formulas* formulas);

}  // namespace rushlight::core
