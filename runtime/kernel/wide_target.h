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

template <class Work, class... Arguments>
[[gnu::flatten]] RUSHLIGHT_WIDE_TARGET auto run_on_wide_target(Work work, Arguments... arguments) {
  return work(arguments...);
}

template <class Work, class... Arguments>
[[gnu::noinline]] auto run_on_any_target(Work work, Arguments... arguments) {
  return work(arguments...);
}

/// Calls `work`, in a copy that is compiled for the wide target if there is one. All that it calls is inlined
/// there. Arguments go in registers, where captures would go through memory.
template <class Work, class... Arguments>
auto run_wide(Work work, Arguments... arguments) {
  return has_wide_target() ? run_on_wide_target(work, arguments...) : run_on_any_target(work, arguments...);
}

}  // namespace rushlight::core
