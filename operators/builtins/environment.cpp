// Queries about PyTorch's run-time environment (tracing, autocast, profilers, pinned memory), and assertions.

#include "operators/families.h"

namespace rushlight::core {

void declare_environment(Declarations& declarations) {
  declarations.add("has_torch_function(...) -> bool", Role::Container,
                   [](const Args&) -> Value { return false; });
  // There is no PyTorch profiler here, so a record's handle is just the int 0.
  declarations.add("profiler::_record_function_enter_new(str name, str? args=None) -> int", Role::Pure,
                   [](const Args&) -> Value { return 0; });
  declarations.add("profiler::_record_function_enter(str name, str? args=None) -> Tensor", Role::ReadsData,
                   [](const Args&) -> Value { return Tensor::empty(DType::U8, {0}); });
  declarations.add("profiler::_record_function_exit(t record) -> ()", Role::Container,
                   [](const Args&) { return Value(); });
}

}  // namespace rushlight::core
