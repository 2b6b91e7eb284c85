// What graphs from torch.export use, and what is needed to check their arguments, write in place, and
// keep the body of a hints_wrapper to its rules.

#include <algorithm>

#include "operators/families.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

Value overlaps_any(const Args& args) {
  return std::ranges::any_of(args.values.subspan(1), [&](const Value& other) {
    return other.is_tensor() && other.tensor().may_overlap(args[0].tensor());
  });
}

/// Negative for the compiler's stand-ins, which count from the start of their region.
int64_t write_count(const Tensor& tensor) {
  const auto count = static_cast<int64_t>(tensor.storage().version());
  return tensor.is_meta() ? -1 - count : count;
}

Value check_hinted_argument(const Args& args) {
  const Tensor& argument = args[0].tensor();
  const int64_t before = args[2].integer();
  if ((before < 0) == argument.is_meta() && write_count(argument) != before)
    refuse("the body of a hints_wrapper writes to its argument {}; write to a clone", args[1].integer());
  if (reaches_storage(args[3], argument.storage()))
    refuse("the body of a hints_wrapper returns its argument {} or a view of it; return a clone",
           args[1].integer());
  return {};
}

}  // namespace

void declare_exported(Declarations& declarations) {
  // The compiler's stand-ins for tensors have no addresses, so it must leave this to the interpreter.
  declarations.add("rl::overlaps_any(Tensor self, ...) -> bool", Role::Effect, overlaps_any);
  declarations.add("rl::write_count(Tensor self) -> int", Role::Pure,
                   [](const Args& args) -> Value { return write_count(args[0].tensor()); });
  declarations.add("rl::check_hinted_argument(Tensor self, int position, int write_count, t result) -> ()",
                   Role::Container, check_hinted_argument);
}

}  // namespace rushlight::core
