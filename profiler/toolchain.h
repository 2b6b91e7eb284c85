#pragma once

#include "profiler/monitor.h"
#include "profiler/options.h"
#include "runtime/ir/gradient_queries.h"
#include "runtime/value/constant_store.h"

namespace rushlight::core {

class KernelCache;

namespace scalar {
class CodeGenerator;
}

/// What all the executors of one model share.
struct Toolchain {
  /// Fails on an option that makes no sense.
  explicit Toolchain(EngineOptions given);
  ~Toolchain();

  const EngineOptions options;
  const std::unique_ptr<Backend> backend;                         ///< Null where no code can be generated.
  const std::unique_ptr<scalar::CodeGenerator> scalar_generator;  ///< Null also if its pass is disabled.
  /// Fails guards on purpose, for the option `guard_failure_rate`.
  const std::shared_ptr<FaultInjector> fault_injector;
  mutable Monitor monitor;
  mutable ConstantStore constants;
  /// Null unless calls that are not specialized may run generated kernels.
  const std::unique_ptr<KernelCache> kernels;
};

/// Identifies an executor within its model.
struct Position {
  std::string name;  ///< Such as "forward/region 2".
  int nesting = 0;   ///< How many regions and loops enclose it.
  /// Whether the tape, if there is one, is read after the graph has run.
  bool tape_escapes = false;
  GradientQueries queries{};  ///< Of the whole method.

  /// As in TapeUse. A region cannot tell which gradients a later one will ask for.
  bool may_summarize_tape() const { return !queries.looks_inside && (nesting == 0 || !queries.picks_inputs); }

  Position inner(std::string_view kind, size_t number) const {
    return {fmt::format("{}/{} {}", name, kind, number), nesting + 1, true, queries};
  }
};

}  // namespace rushlight::core
