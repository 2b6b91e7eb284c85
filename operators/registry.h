#pragma once

#include "runtime/ir/operator.h"

namespace rushlight::core {

/// The declared operators' names, sorted.
std::vector<std::string> operator_names();

/// Collects the declarations of a family of operators. Texts must be literals: they are parsed on
/// first use. A schema without a namespace is in `aten`.
class Declarations {
 public:
  virtual ~Declarations() = default;

  virtual void add(std::string_view schema, Role role, Operator::Run run) = 0;
  /// Like `add`, for an operator that cannot fail on arguments of the right types.
  virtual void add_infallible(std::string_view schema, Role role, Operator::Run run) = 0;
  virtual void compute(std::string_view schema, Operator::ShapeRule shape, Operator::Fill fill,
                       Operator::Lowering lower = nullptr, const Elementwise* elementwise = nullptr) = 0;
  /// Lets complex operands reach the Compute operators of this name, which otherwise refuse them.
  virtual void admit_complex(std::string_view name) = 0;
  /// Lets size programs skip the operators of this name. It is a promise that they compare sizes only with 0,
  /// with 1 and for equality, and that if they succeed for different sizes, they give the corresponding
  /// result when those sizes happen to be equal.
  virtual void treat_sizes_alike(std::string_view name) = 0;
};

/// Declares every operator that is written in C++. Their overloads come before those in script.
void declare_operators(Declarations& declarations);

}  // namespace rushlight::core
