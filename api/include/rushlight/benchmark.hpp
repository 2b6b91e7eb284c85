// Times a module from Google Benchmark, whose header the host includes itself.
#pragma once

#include "rushlight.hpp"

namespace rushlight {

/// Compiles the method for these arguments, and then runs the loop of a `benchmark::State` over calls of it.
/// Reports, for each call, `optimized` (1 if all were), `kernels` and `allocations`.
template <class State>
void time_calls(State& state, const Module& module, Span<Value> arguments,
                std::string_view name = "forward") {
  const Method method = module.method(name);
  method.prepare(arguments);
  const Stats before = module.stats();
  for ([[maybe_unused]] auto iteration : state) method.call(arguments);
  const Stats after = module.stats();
  const auto per_call = [&](uint64_t Stats::*counter) {
    return static_cast<double>(after.*counter - before.*counter) / static_cast<double>(state.iterations());
  };
  state.counters["optimized"] = per_call(&Stats::optimized_calls);
  state.counters["kernels"] = per_call(&Stats::kernel_launches);
  state.counters["allocations"] = per_call(&Stats::allocations);
}

}  // namespace rushlight
