#pragma once

// Lets the compiler vectorize a portable loop with AVX2, for use where `has_wide_target()` says so.

namespace rushlight::core {

#ifdef __x86_64__
#define RUSHLIGHT_WIDE_TARGET [[gnu::target("avx2,fma")]]
inline bool has_wide_target() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
#else
#define RUSHLIGHT_WIDE_TARGET
inline bool has_wide_target() { return true; }
#endif

}  // namespace rushlight::core
