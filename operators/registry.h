#pragma once

#include "runtime/ir/operator.h"

namespace rushlight::core {

/// The declared operators' names, sorted.
std::vector<std::string> operator_names();

/// Both forms of a function that is a template over the number type: the interpreter's and the compiler's.
#define RUSHLIGHT_FOR_ANY_SIZES(f) f<int64_t>, f<Size>

/// Collects the declarations of a family of operators. Texts must be literals: they are parsed on
/// first use. A schema without a namespace is in `aten`.
class Declarations {
 public:
  virtual ~Declarations() = default;

  /// `run_symbolic` is needed if the operator computes with sizes; see Operator.
  virtual void add(std::string_view schema, Role role, Operator::Run run,
                   Operator::Run run_symbolic = nullptr) = 0;
  /// Like `add`, for an operator that cannot fail on arguments of the right types.
  virtual void add_infallible(std::string_view schema, Role role, Operator::Run run,
                              Operator::Run run_symbolic = nullptr) = 0;
  virtual void compute(std::string_view schema, Operator::ShapeRule shape, Operator::Fill fill,
                       Operator::Lowering lower = nullptr, const Elementwise* elementwise = nullptr) = 0;
  /// Like `compute`, for an operator whose kernel is written in C++.
  virtual void native(std::string_view schema, Operator::ShapeRule shape, Operator::NativeLowering lower) = 0;
  /// Lets complex operands reach the Compute operators of this name, which otherwise refuse them.
  virtual void admit_complex(std::string_view name) = 0;
};

/// Declares every operator that is written in C++. Their overloads come before those in script.
void declare_operators(Declarations& declarations);

}  // namespace rushlight::core
