#pragma once

#include "runtime/support/error.h"

namespace rushlight::core {

/// One level of a recursion that a model's text drives. All such recursions of a thread share one
/// limit, since they share one stack.
class Nesting {
 public:
  static constexpr int limit = 400;

  Nesting() {
    check(depth_ + 1);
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
