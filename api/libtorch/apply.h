#pragma once

// What the generated operators are made of. There are thousands of them, so each must be tiny.

#include "api/libtorch/access.h"

namespace rushlight::libtorch::detail {

/// Refers to an argument of any type. It has no destructor, so a list of them costs its user no clean-up
/// code.
class Operand {
 public:
  template <class T>
  Operand(const T& argument) : argument_(&argument), convert_(convert<T>) {}

  IValue value() const { return convert_(argument_); }

 private:
  template <class T>
  static IValue convert(const void* argument) {
    const T& typed = *static_cast<const T*>(argument);
    if constexpr (std::is_same_v<T, optional<Generator>>) {
      return {};
    } else {
      return IValue(typed);
    }
  }

  const void* argument_;
  IValue (*convert_)(const void*);
};

using Operands = std::initializer_list<Operand>;

IValue apply(const eager::Operator& op, Operands operands);

template <class Result>
[[gnu::noinline]] Result apply_for(const eager::Operator& op, Operands operands) {
  if constexpr (std::is_void_v<Result>) {
    apply(op, operands);
  } else {
    return apply(op, operands).to<Result>();
  }
}

/// For an operator that writes to `target` and returns it.
Tensor& apply_to(const Tensor& target, const eager::Operator& op, Operands operands);

/// For a factory. The operator has been given the dtype, and this sees to the other options.
Tensor apply_with(const TensorOptions& options, const eager::Operator& op, Operands operands);
optional<ScalarType> dtype_in(const TensorOptions& options);

}  // namespace rushlight::libtorch::detail
