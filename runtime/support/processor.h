// Single instructions that C++ has no words for.
#pragma once

namespace rushlight::core {

/// Call this between learning of code that another thread has written and running it. An Arm core may already
/// have fetched what lay at that address before. On x86-64, the change of the page's protection sees to that.
inline void synchronize_instructions() {
#ifdef __aarch64__
  asm volatile("isb" ::: "memory");
#endif
}

/// For the body of a loop that waits.
inline void relax_processor() {
#ifdef __aarch64__
  asm volatile("yield");
#else
  __builtin_ia32_pause();
#endif
}

}  // namespace rushlight::core
