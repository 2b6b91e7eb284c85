#pragma once

// The compiled form of an operator's derivative formulas. autograd/derivative_table.txt has their source.

#include <cstdint>
#include <optional>
#include <vector>

namespace rushlight::core {

class Function;

/// The formula for the gradient of one argument of an operator.
struct Derivative {
  /// A forward value that the formula takes after the incoming gradients. The tape saves only these.
  struct Source {
    enum class Kind : uint8_t { Result, Argument, ArgumentSize } kind;
    size_t index;
  };

  /// The formula as a script function, for real and for complex tensors. Null if there is no derivative.
  const Function* for_real = nullptr;
  const Function* for_complex = nullptr;
  std::vector<Source> sources;
  /// The results count as not depending on the argument.
  bool is_constant = false;
};

struct Derivatives {
  std::vector<Derivative> by_argument;
  bool has_formulas = false;
  /// The formulas give gradients of the result's size, which must be summed down to each argument's size.
  bool broadcasts = false;
  /// The index of the parameter `requires_grad`, if the operator is a factory that has one.
  std::optional<size_t> marking_flag;
};

}  // namespace rushlight::core
