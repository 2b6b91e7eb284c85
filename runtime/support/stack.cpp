#include "runtime/support/stack.h"

#include <optional>

#include "runtime/support/system.h"

namespace rushlight::core {

void check_stack(size_t bytes) {
  static thread_local std::optional<uintptr_t> end;
  if (!end) end = end_of_stack();
  // The difference wraps round for a stack that lies below the thread's own.
  if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - *end < bytes) throw StackExhausted();
}

}  // namespace rushlight::core
