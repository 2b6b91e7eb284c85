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

def _grad_sum_to_size(self: Tensor, size: Optional[List[int]]) -> Tensor:
    return self if size is None else self.sum_to_size(size)

def _size_if_not_equal(self_size: List[int], other_size: List[int]) -> Optional[List[int]]:
    if self_size == other_size:
        return None
    return self_size

def threshold_backward(grad_output: Tensor, self: Tensor, threshold: Scalar) -> Tensor:
    return unless(self <= threshold, grad_output)

def hardtanh_backward(grad_output: Tensor, self: Tensor, min_val: Scalar, max_val: Scalar) -> Tensor:
    return unless((self <= min_val) | (self >= max_val), grad_output)

def sigmoid_backward(grad_output: Tensor, output: Tensor) -> Tensor:
    return grad_output * (1 - output) * output

def tanh_backward(grad_output: Tensor, output: Tensor) -> Tensor:
    return grad_output * (1 - output * output)

def silu_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    return grad_output * silu_slope(self)

def gelu_backward(grad_output: Tensor, self: Tensor, *, approximate: str = "none") -> Tensor:
    return grad_output * (gelu_tanh_slope(self) if approximate == "tanh" else gelu_slope(self))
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
  declarations.script("backward_nodes.py", script);
}

}  // namespace rushlight::core
