// Wrappers for processor instructions that C++ cannot express.
#pragma once

namespace rushlight::core {

/// Call this before running code that another thread has written, because an Arm core may have prefetched the
/// old contents of that address. On x86-64, changing the page's protection already has that effect.
inline void synchronize_instructions() {
#ifdef __aarch64__
  asm volatile("isb" ::: "memory");
#endif
}

/// Tells the processor that this is the body of a spin loop.
inline void relax_processor() {
#ifdef __aarch64__
  asm volatile("yield");
#else
  __builtin_ia32_pause();
#endif
}

}  // namespace rushlight::core
