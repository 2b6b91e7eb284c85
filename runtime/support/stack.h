#pragma once

#include <cstddef>
#include <exception>

namespace rushlight::core {

/// Thrown when a thread's stack is nearly full. It does not derive from Error, so that it is never cached as
/// a fault of the model: the same work may succeed on a thread with a larger stack.
class StackExhausted : public std::exception {
 public:
  const char* what() const noexcept override {
    return "the model nests too deeply for this thread's stack; use a thread with a larger one";
  }
};

/// Covers the deepest chain of calls between two checks, the unwinder, and a signal handler.
inline constexpr size_t stack_reserve = size_t{32} << 10;

/// Throws unless `bytes` of the stack are left. Every recursion whose depth a model controls must call it. A
/// thread's first check asks the system for the stack's bounds. The check always passes on a stack that the
/// system does not know, such as a fiber's.
void check_stack(size_t bytes = stack_reserve);

/// Like `check_stack`, for one level of a recursion. It skips the first levels, which fit in the reserve, so
/// most hot calls never check.
inline void check_stack_at(int depth, size_t bytes = stack_reserve) {
  if (depth > 2) check_stack(bytes);
}

}  // namespace rushlight::core
