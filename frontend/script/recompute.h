#pragma once

#include <deque>

#include "runtime/ir/builder.h"
#include "runtime/ir/derivative.h"
#include "runtime/ir/function.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {

/// Activation checkpointing. A function becomes one tape entry, which saves only the arguments and the
/// position in the random stream. Its derivative rules run the function again, on a tape of their own.
class Recomputed {
 public:
  /// Whether it returns only tensors, and takes no gradients itself.
  static bool suits(const Function& function);
  static bool is_derivative(const Function& function);

  explicit Recomputed(const Function& function);

  /// Emits the node that replaces a call of the function.
  Var* apply(Builder& builder, Vars arguments) const;

 private:
  std::unique_ptr<Graph> forward_graph(const Schema& schema) const;
  std::unique_ptr<Graph> derivative_graph(const Schema& schema, size_t argument) const;

  const Function& function_;
  std::deque<Function> functions_;
  Derivatives derivatives_;
  Operator operator_;
};

}  // namespace rushlight::core
