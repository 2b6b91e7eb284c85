#pragma once

#include "interpreter/machine.h"
#include "runtime/profile/size_program.h"

namespace rushlight::core {

/// The instructions that only specialized graphs have, for one activation of the stack machine.
struct SpecializedSteps {
  const Bytecode& code;
  const Value* registers;
  Context& context;
  const Supervision& supervision;

  bool guards_hold(const Op& op) const;
  /// Exit::Returned means that the graph goes on.
  Exit bind_sizes(const Op& op) const;
  /// False if the kernel has failed.
  bool launch(const Op& op) const;
  TensorRef view(const Op& op, const Tensor& base) const;
  TensorRef allocate(const Op& op) const;
  /// Of a result of the host's operator, in this run.
  Layout layout_of(const Node& call, size_t result) const;
};

}  // namespace rushlight::core
