#pragma once

#include <atomic>
#include <functional>

#include "operators/elementwise/complex/parts.h"
#include "operators/registry.h"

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
  ToComplex,  ///< Real numbers become complex.
  Predicate,  ///< Computes in the common dtype and gives bool.
  Logical,    ///< Each operand becomes bool.
};

using Operands = std::span<const Expr>;
using ComplexOperands = std::span<const ComplexExpr>;

/// What a function does when the common dtype is complex. Without `compute`, that is refused.
struct ComplexForm {
  /// Every operand but a mask has both parts.
  ComplexExpr (*compute)(ComplexOperands operands) = nullptr;
  bool gives_real = false;
};

struct Elementwise {
  /// A letter for each argument:
  ///   v  a value, which takes part in promotion
  ///   s  the same, but a single element scales half-precision operands at float32's precision
  ///   l  a value that is a lower bound. A number below the dtype's range saturates, and one above it fails
  ///   u  the same for an upper bound
  ///   c  a coefficient, which is only converted
  ///   a  the same, but it may not be a float if the values are not
  ///   m  a bool mask
  std::string_view roles;
  Promotion promotion;
  /// Bool values come as I32, except under Promotion::Logical.
  Expr (*compute)(Operands operands);
  ComplexForm on_complex = {};
  /// The message if the function's `fail_where` holds.
  std::string_view failure = {};

  struct Compiled;
  /// The interpreter's loops, one for each combination of dtypes that has been seen.
  mutable std::atomic<const Compiled*> compiled{nullptr};

  ~Elementwise();
};

/// `function` and `schema` must outlive the registry.
void declare_elementwise(Declarations& declarations, std::string_view schema, const Elementwise& function);

/// Calls `declare` with a schema for each of the synonyms in `names`, which are separated by spaces. The
/// schemas are never freed. A parameter of type `Either` gives one overload with Tensor and one with Scalar.
void for_each_overload(std::string_view names, std::string_view parameters,
                       const std::function<void(std::string_view schema)>& declare);

/// The shape rule of an operator that has an Elementwise.
Operator::ShapeRule elementwise_shape_rule();

/// Finds PyTorch's result dtype. Tensors with dimensions rank highest, then those without, then plain
/// numbers. An operand of lower rank matters only if its dtype's category is higher.
class CommonDType {
 public:
  void add(const Value& operand, bool is_number);
  DType result() const;

 private:
  std::array<std::optional<DType>, 3> by_priority_;
};

/// A number in memory, at the dtype that holds it as it is.
struct StoredNumber {
  StoredNumber() = default;
  explicit StoredNumber(const Value& number);
  std::array<uint64_t, 2> words{};
};

/// The access that reads `layout`, broadcast to `sizes`, from buffer number `buffer`.
Access broadcast_access(int buffer, const SymbolicLayout& layout, const Sizes& sizes);

/// Argument `index` in a lowering: a constant if it is a number, or else a load of it.
ComplexExpr read_complex_argument(BodyBuilder& builder, const Args& args, size_t index, const Sizes& sizes);
/// The same for one that is real.
Expr read_argument(BodyBuilder& builder, const Args& args, size_t index, const Sizes& sizes);

/// A map over `result` that stores `value`, cast to its dtype, in buffer number `buffer`.
Kernel finish_map(Expr value, const SymbolicLayout& result, size_t buffer);
Kernel finish_map(ComplexExpr value, const SymbolicLayout& result, size_t buffer);

}  // namespace rushlight::core
