#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/facts/tuning.h"

namespace rushlight::core {

class Block;
class FaultInjector;

/// A pass that the host provides. It works on graphs that still have their profile nodes, and may throw
/// Error.
struct CustomPass {
  std::string name;
  /// Sees each method's graph once, before it runs, and may add observers to its records.
  std::function<void(Block&)> instrument;
  /// Changes a copy of a region's graph before each specialization.
  std::function<void(Block&)> rewrite;
};

struct EngineOptions : Tuning {
  /// Off: never profile or specialize.
  bool optimize = true;
  /// Compiles on the compiler's thread.
  bool in_background = false;
  /// The GPU to compile for. Contexts must then have an accelerator for it.
  std::optional<int> gpu;
  /// "auto", "avx512", "avx2" or "neon".
  std::string isa = "auto";
  /// How many threads share a large kernel, the caller's included.
  int threads = 1;
  std::vector<std::string> disable_passes;
  std::vector<CustomPass> custom_passes;
  /// Leaves random draws to the interpreter.
  bool fallback_random = false;
  /// Dropout saves its place in the random stream, and not its mask.
  bool lowmem_dropout = true;
  /// The chance with which each guard fails on purpose, drawn from a fixed sequence.
  double guard_failure_rate = 0;
  /// Decides what fails on purpose, in place of that chance. For tests.
  std::shared_ptr<FaultInjector> fault_injector;
  /// Runs the verifier after every pass, and lets a bug in the compiler fail the call. For tests.
  bool verify = false;

  /// Paths, or empty.
  std::string event_log, trace;
  std::function<void(const std::string& kind, const std::string& json)> on_event;
  bool perf_map = false;
  /// Leaves times out of events.
  bool is_timeless = false;
  /// Keeps the graph after each pass and the latest failure of each version, and times kernels.
  bool explains = false;
};

}  // namespace rushlight::core
