#pragma once

#include "runtime/ir/function.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {

/// An operator as the host applies it: through the interpreter, and on the shared tape if gradients may flow.
class EagerOperator {
 public:
  /// It lasts as long as the process.
  static const EagerOperator& find(std::string_view name, size_t overload = 0);

  explicit EagerOperator(const Operator& op);

  /// Takes a value for each parameter.
  Value apply(Values arguments) const;

 private:
  Value run(Values& arguments, std::optional<int> gpu, bool on_tape) const;
  Value walk_back(Values& arguments, std::optional<int> gpu) const;

  const Operator& op_;
  const Function function_;
  const bool walks_;
};

}  // namespace rushlight::core
