#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace rushlight::core {

class Function;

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

}  // namespace rushlight::core
