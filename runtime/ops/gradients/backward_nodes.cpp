// The vocabulary of TorchScript's backward graphs, in which an undefined tensor is a gradient of zero.

#include <algorithm>

#include "runtime/ops/families.h"

namespace rushlight::core {
namespace {

constexpr std::string_view script = R"py(
@prim
def AutogradAdd(a: Tensor, b: Tensor) -> Tensor:
    if not ops.prim.AutogradAnyNonZero(a):
        return b
    return a + b if ops.prim.AutogradAnyNonZero(b) else a

@prim
def rangelist(n: int) -> List[int]:
    return [index for index in range(n)]

def _grad_sum_to_size(self: Tensor, size: Optional[List[int]]) -> Tensor:
    return self if size is None else self.sum_to_size(size)

def _size_if_not_equal(self_size: List[int], other_size: List[int]) -> Optional[List[int]]:
    if self_size == other_size:
        return None
    return self_size
)py";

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
  declarations.script("backward_nodes.py", script);
}

}  // namespace rushlight::core
