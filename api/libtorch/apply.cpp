#include "api/libtorch/apply.h"

namespace rushlight::libtorch::detail {

IValue apply(const eager::Operator& op, Operands operands) {
  // Few operators have more, and the others then stay off the heap.
  std::array<IValue, 6> few;
  std::vector<IValue> many(operands.size() > few.size() ? operands.size() : 0);
  IValue* values = many.empty() ? few.data() : many.data();
  std::transform(operands.begin(), operands.end(), values,
                 [](const Operand& operand) { return operand.value(); });
  return translated(
      [&] { return Access::wrap(op(Access::inside(ArrayRef<IValue>(values, operands.size())))); });
}

Tensor& apply_to(const Tensor& target, const eager::Operator& op, Operands operands) {
  apply(op, operands);
  return const_cast<Tensor&>(target);
}

Tensor apply_with(const TensorOptions& options, const eager::Operator& op, Operands operands) {
  Tensor made = apply(op, operands).toTensor();
  if (options.has_device()) made = made.to(options.device());
  if (const optional<MemoryFormat> format = options.memory_format_opt();
      format && format != MemoryFormat::Preserve)
    made = made.contiguous(*format);
  if (options.requires_grad()) made.set_requires_grad(true);
  return made;
}

optional<ScalarType> dtype_in(const TensorOptions& options) {
  return options.has_dtype() ? optional(options.dtype().toScalarType()) : nullopt;
}

}  // namespace rushlight::libtorch::detail
