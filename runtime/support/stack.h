#pragma once

#include <cstddef>
#include <exception>

namespace rushlight::core {

/// It is no Error, so that nothing remembers it as a fault of the model: another thread may have the room.
class StackExhausted : public std::exception {
 public:
  const char* what() const noexcept override {
    return "the model nests too deeply for this thread's stack; use a thread with a larger one";
  }
};

/// Covers the deepest chain of calls between two checks, the unwinder, and a signal handler.
inline constexpr size_t stack_reserve = size_t{32} << 10;

/// Throws unless that many bytes of the stack are left. Every recursion that a model drives must call it. A
/// thread's first check asks the system. On a stack that the system does not know, such as a fiber's, it
/// passes.
void check_stack(size_t bytes = stack_reserve);

/// The same for one level of a recursion. The first levels fit in the reserve, so most hot calls never check.
inline void check_stack_at(int depth, size_t bytes = stack_reserve) {
  if (depth > 2) check_stack(bytes);
}

}  // namespace rushlight::core
