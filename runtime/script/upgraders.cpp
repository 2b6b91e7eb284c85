#include "runtime/script/upgraders.h"

namespace rushlight::core {
namespace {

struct Upgrader {
  std::string_view name;
  int changed_in;
  std::string_view old_meaning;
};

constexpr Upgrader upgraders[] = {{"div", 4, "rl::old_div"},
                                  {"div_", 4, "rl::old_div_"},
                                  {"full", 5, "rl::old_full"},
                                  {"linspace", 8, "rl::old_linspace"},
                                  {"logspace", 9, "rl::old_logspace"}};

constexpr std::string_view script = R"(
@internal
def old_div(self: Tensor, other: Tensor) -> Tensor:
    if self.is_floating_point() or other.is_floating_point():
        return self / other
    return torch.div(self, other, rounding_mode="trunc")

@internal
def old_div(self: Tensor, other: Scalar) -> Tensor:
    if self.is_floating_point() or isinstance(other, float):
        return self / other
    return torch.div(self, other, rounding_mode="trunc")

@internal
def old_full(size: List[int], fill_value: Scalar, *, dtype: Optional[ScalarType] = None,
             layout: Optional[Layout] = None, device: Optional[Device] = None,
             pin_memory: Optional[bool] = None) -> Tensor:
    return torch.full(size, fill_value, dtype=torch.float32 if dtype is None else dtype, device=device)

@internal
def old_linspace(start: Scalar, end: Scalar, steps: Optional[int] = None, *, dtype: Optional[ScalarType] = None,
                 layout: Optional[Layout] = None, device: Optional[Device] = None,
                 pin_memory: Optional[bool] = None) -> Tensor:
    return torch.linspace(start, end, 100 if steps is None else steps, dtype=dtype, device=device)

@internal
def old_logspace(start: Scalar, end: Scalar, steps: Optional[int] = None, base: float = 10.0, *,
                 dtype: Optional[ScalarType] = None, layout: Optional[Layout] = None,
                 device: Optional[Device] = None, pin_memory: Optional[bool] = None) -> Tensor:
    return torch.logspace(start, end, 100 if steps is None else steps, base, dtype=dtype, device=device)
)";

}  // namespace

std::string_view find_upgrader(std::string_view name, int version, const Arguments& arguments) {
  for (const Upgrader& upgrader : upgraders) {
    if (upgrader.name != name || version >= upgrader.changed_in) continue;
    for (const Operator* op : find_operators(upgrader.old_meaning)) {
      // The overloads that take tensors for numbers came later, and do not raise a file's version.
      const std::optional<Match> match = match_schema(op->schema, arguments);
      if (match && match->cost < FromTensor) return upgrader.old_meaning;
    }
  }
  return {};
}

void declare_upgraders(Declarations& declarations) { declarations.script("upgraders.py", script); }

}  // namespace rushlight::core
