#pragma once

#include "profiler/toolchain.h"

namespace rushlight::core {

struct PassRecord {
  std::string name;
  Clock::duration time;
  std::string text;  ///< The graph after the pass.
};

/// Times the steps of one compilation, for the trace and for explanations.
class PassLog {
 public:
  explicit PassLog(const Toolchain& toolchain) : toolchain_(toolchain) {}

  /// Ends the step that began when the last one ended.
  void add(std::string_view name, const Graph& graph);

  std::vector<PassRecord> records;  ///< Only if the options ask for explanations.

 private:
  const Toolchain& toolchain_;
  Clock::time_point start_ = Clock::now();
};

/// Takes partial_evaluate's result through every pass, to a graph that the stack machine can run.
void optimize(Graph& graph, const Toolchain& toolchain, PassLog& log);

inline constexpr std::string_view scalar_loop_pass = "compile_scalar_loops";

/// The one pass for a graph that is not specialized, and so has kept its loops.
void optimize_unspecialized(Graph& graph, const Toolchain& toolchain);

/// Fails, listing the passes that may be disabled, unless this is one of them.
void check_optional_pass(std::string_view name);

}  // namespace rushlight::core
