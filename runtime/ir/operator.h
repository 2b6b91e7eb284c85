#pragma once

// What an operator declares: its schema, its role, and the functions that run, shape and lower it.

#include <algorithm>

#include "runtime/ir/schema.h"
#include "runtime/support/context.h"
#include "runtime/value/containers.h"

namespace rushlight::core {

class Function;
struct Derivatives;
struct Elementwise;
struct Kernel;
struct NativeKernel;
struct Operator;

/// The arguments of one call of an operator, defaults included.
struct Args {
  const Operator& op;
  std::span<const Value> values;
  Context& context;

  const Value& operator[](size_t index) const { return values[index]; }
};

inline bool has_flagged_tensor(std::span<const Value> values) {
  return std::ranges::any_of(
      values, [](const Value& value) { return value.is_tensor() && value.tensor().has_flags(); });
}

/// What an operator reads and changes. Passes decide by the role whether a node may be evaluated early,
/// merged, moved or removed. A few also match operators by name; docs/architecture.md lists them.
enum class Role : uint8_t {
  /// Depends only on plain values, the contents of containers and tensors' layouts. Makes no tensor.
  /// It may edit a list or dict whose parameter is marked as written.
  Pure,
  /// Like Pure, but only moves the values whose type in the schema is a variable: it never looks at
  /// them, so they need not be known when it is evaluated at compile time. Dict keys (`k`) are looked at.
  Container,
  /// Returns its first argument or views of it, and touches no element.
  View,
  /// Fills new tensors, whose layouts follow from the arguments without reading an element.
  Compute,
  /// Has no effect, but its result's value or shape depends on tensors' elements.
  ReadsData,
  /// Writes its second argument into its first. Every write to a tensor's elements goes through `copy_` or
  /// `rl::scatter_into`.
  Write,
  /// Written in script over other operators.
  Composite,
  /// Gives the generator's seed and offset.
  ReadsGenerator,
  /// Sets the generator's seed and offset.
  WritesGenerator,
  /// Reads or changes the gradient tape. Any tensor work goes through the tape's Runner.
  Gradient,
  /// Reports its first argument to the context's WarningSink, along with its node's place in the script.
  Warning,
  /// Always fails.
  Raise,
  /// A custom operator that the host has registered. It may write to arguments, and must run exactly once.
  Host,
  /// Anything else, such as printing or changing a tensor's shape in place. It ends a region.
  Effect,
};

template <class N>
using BasicLayouts = SmallVector<BasicLayout<N>, 2>;
using Layouts = BasicLayouts<int64_t>;
using SymbolicLayouts = BasicLayouts<Size>;

struct Operator {
  /// Several results come back as a tuple, and none as None.
  using Run = Value (*)(const Args& args);
  /// Gives the results' layouts, and raises every error that does not depend on elements.
  struct ShapeRule {
    /// A faster twin for the interpreter, or null.
    Layouts (*exact)(const Args& args) = nullptr;
    /// The tensors may be meta tensors, and their sizes and the int arguments may vary.
    SymbolicLayouts (*symbolic)(const Args& args) = nullptr;
  };
  /// Writes every element of `results`, which have the shape rule's layouts.
  using Fill = void (*)(const Args& args, std::span<const TensorRef> results);
  /// Describes the work as a kernel whose buffers are the arguments and then the result. Returns false if
  /// these arguments have no kernel. A number that is known only at run time arrives as a meta tensor.
  /// Sizes may vary, and no guard can be added any more, so whatever it decides the shape rule must have
  /// decided before.
  using Lowering = bool (*)(const Args& args, const SymbolicLayout& result, Kernel& kernel);
  /// For an operator whose kernel is written in C++. The interpreter runs the same kernel.
  using NativeLowering = NativeKernel (*)(const Args& args, const SymbolicLayouts& results);

  Schema schema;
  Role role = Role::Effect;
  Run run = nullptr;  ///< Null for a Composite.

  // For Compute.
  ShapeRule shape{};
  Fill fill = nullptr;
  Lowering lower = nullptr;
  const Elementwise* elementwise = nullptr;

  const Function* body = nullptr;  ///< A Composite's script, or the shape rule of a Host that has one.
  bool never_fails = false;
  /// The compiler calls this in place of `run`, if it is set. It must take ints that are sizes
  /// (Value::Tag::Size), in lists too. Any other operator gets plain ints, so its version is for exact sizes.
  Run run_symbolic = nullptr;
  NativeLowering lower_native = nullptr;
  mutable const Derivatives* derivatives = nullptr;  ///< Cached by `derivatives_of`.
};

/// Whether the name lies outside the namespaces that PyTorch and Rushlight keep for themselves.
inline bool is_custom_name(std::string_view name) {
  const size_t end = name.find("::");
  const std::string_view space = name.substr(0, end);
  return end != std::string_view::npos && space != "aten" && space != "prim" && space != "rl";
}

// The script compiler resolves calls to operators, and most operators are themselves script. These functions
// break that circle: they are declared here, and operators/registry.cpp defines them.

/// Every overload of a name such as "aten::add", in the order of declaration; empty if unknown.
/// The in-place (`add_`) and `out=` forms of an operator are derived unless they are declared.
const std::vector<const Operator*>& find_operators(std::string_view name);

/// The one overload of an operator that must exist.
const Operator& the_operator(std::string_view name);

/// A Compute's shape rule, after refusing the dtypes that nothing computes on.
Layouts result_layouts(const Args& args);
SymbolicLayouts symbolic_result_layouts(const Args& args);

}  // namespace rushlight::core
