#pragma once

#include "runtime/support/error.h"
#include "runtime/support/stack.h"

namespace rushlight::core {

/// A scope guard that limits the depth of recursion over a model's text, so that a deeply nested model is
/// refused and cannot overflow the stack. All such recursions on a thread share one counter, as they share
/// one stack.
class Nesting {
 public:
  static constexpr int limit = 400;

  Nesting() {
    check(depth_ + 1);
    check_stack_at(depth_ + 1);
    ++depth_;
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

  static void check(int depth) {
    if (depth > limit)
      refuse("the program nests more than {} levels deep; split it into smaller functions", limit);
  }

 private:
  static inline thread_local int depth_ = 0;
};

}  // namespace rushlight::core
