#include "runtime/ir/function.h"

#include "runtime/support/interruption.h"

namespace rushlight::core {

const Graph& Function::graph() const {
  const std::lock_guard lock(mutex_);
  if (graph_) return *graph_;
  if (compiling_) fail("{} calls itself, so its result type must be declared", schema_.name);
  const Pool::Scope outlives_the_call(nullptr);
  const Interruption::Scope would_leave_the_program_half_defined(nullptr);
  compiling_ = true;
  try {
    graph_ = compiler_();
  } catch (...) {
    compiling_ = false;
    throw;
  }
  return *graph_;
}

Callable& Function::code(std::unique_ptr<Callable> (*make)(const Graph&)) const {
  if (Callable* code = published_code_.load(std::memory_order_acquire)) return *code;
  const std::lock_guard lock(mutex_);
  const Pool::Scope outlives_the_call(nullptr);
  if (!code_) code_ = make(graph());
  published_code_.store(code_.get(), std::memory_order_release);
  return *code_;
}

}  // namespace rushlight::core
