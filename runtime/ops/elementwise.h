#pragma once

#include <atomic>

#include "runtime/kernel/expr.h"
#include "runtime/ops/registry.h"

// The machinery that turns one scalar function into an operator: promotion, broadcasting, the
// result's strides, the interpreter's loop and the lowering to a kernel.

namespace rushlight::core {

/// How the operands' common dtype decides the dtype of the arithmetic and of the result.
enum class Promotion : uint8_t {
  Any,        ///< The common dtype.
  Numbers,    ///< The same, but no operand may be bool.
  Integers,   ///< The same, for integers and bools only.
  Floats,     ///< The same, for floats only.
  ToFloat,    ///< Integers and bools become float32.
  Predicate,  ///< Computes in the common dtype and gives bool.
  Logical,    ///< Each operand becomes bool.
};

using Operands = std::span<const Expr>;

struct Elementwise {
  /// A letter for each argument. `v`: a value, which takes part in promotion. `c`: a coefficient,
  /// which is only converted. `a`: the same, but it may not be a float if the values are not. `m`: a bool
  /// mask.
  std::string_view roles;
  Promotion promotion;
  /// Bool values come as I32, except under Promotion::Logical.
  Expr (*compute)(Operands operands);
  /// The message if the function's `fail_where` holds.
  std::string_view failure = {};

  struct Compiled;
  /// The interpreter's loops, one for each combination of dtypes that has been seen.
  mutable std::atomic<const Compiled*> compiled{nullptr};

  ~Elementwise();
};

/// `function` and `schema` must outlive the registry.
void declare_elementwise(Declarations& declarations, std::string_view schema, const Elementwise& function);

/// Finds PyTorch's result dtype. Tensors with dimensions count most, then those without, then plain
/// numbers; a lesser operand only matters if its category is higher.
class CommonDType {
 public:
  void add(const Value& operand, bool is_number);
  DType result() const;

 private:
  std::array<std::optional<DType>, 3> by_priority_;
};

/// The access that reads `layout`, broadcast to `sizes`, from buffer number `buffer`.
Access broadcast_access(int buffer, const Layout& layout, const Shape& sizes);

/// Argument `index` in a lowering: a constant if it is a number, or else a load of it.
Expr read_argument(BodyBuilder& builder, const Args& args, size_t index, const Shape& sizes);

/// A map over `result` that stores `value`, cast to its dtype, in buffer number `buffer`.
Kernel finish_map(Expr value, const Layout& result, size_t buffer);

}  // namespace rushlight::core
