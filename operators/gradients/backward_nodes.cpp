// The operators of TorchScript's backward graphs, in which an undefined tensor is a gradient of zero.

#include <algorithm>

#include "operators/families.h"

namespace rushlight::core {
namespace {

/// A list of gradients counts as its items.
bool is_nonzero(const Value& value) {
  return value.is_tensor() || std::ranges::any_of(children_of(value), &Value::is_tensor);
}

}  // namespace

void declare_backward_nodes(Declarations& declarations) {
  const auto add = [&](std::string_view schema, Operator::Run run) {
    declarations.add_infallible(schema, Role::Pure, run);
  };
  add("prim::AutogradZero() -> Tensor", [](const Args&) -> Value { return TensorRef(); });
  add("prim::AutogradAnyNonZero(...) -> bool",
      [](const Args& args) -> Value { return std::ranges::any_of(args.values, is_nonzero); });
  add("prim::AutogradAllNonZero(...) -> bool",
      [](const Args& args) -> Value { return std::ranges::all_of(args.values, is_nonzero); });
  add("prim::AutogradAllZero(...) -> bool",
      [](const Args& args) -> Value { return std::ranges::none_of(args.values, is_nonzero); });
  declarations.add("prim::IfThenElse(bool cond, t if_true, t if_false) -> t", Role::Container,
                   [](const Args& args) { return args[args[0].boolean() ? 1 : 2]; });
}

}  // namespace rushlight::core
