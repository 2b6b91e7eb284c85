#pragma once

#include <mutex>

#include "interpreter/machine.h"
#include "profiler/engine.h"

namespace rushlight::core {

/// What all the executors of one model share.
struct Toolchain {
  EngineOptions options;
  std::unique_ptr<Backend> backend;  ///< Null where no code can be generated.
  std::unique_ptr<Sabotage> sabotage;
};

/// Runs one graph: profiled at first, and then by a plan. The plan is a guarded specialization, or the
/// graph cut into regions that have executors of their own, or else the plain graph. A backward graph's
/// plan guards which gradients are zero, and has the rest as a region. A guarded plan's
/// fallback is another executor of the same graph, so versions form a chain, which ends at the cap.
class Executor final : public Callable {
 public:
  struct Position {
    int version = 0;  ///< In the chain of fallbacks.
    int nesting = 0;  ///< Of regions in regions.
    /// Whether the tape, if there is one, is read after the graph has run.
    bool hands_on = false;
  };

  /// The graph holds its profile nodes, which have seen `runs` runs.
  Executor(std::unique_ptr<Graph> graph, uint64_t runs, const Toolchain& toolchain, Position position);
  ~Executor() override;
  /// For a graph as it comes from the script compiler or the tape.
  static std::unique_ptr<Executor> start(std::unique_ptr<Graph> graph, const Toolchain& toolchain,
                                         bool hands_on);

  void call(std::span<Value> inputs, std::span<Value> outputs, Context& context) override;

  const Graph& profiled_graph() const { return *graph_; }
  bool has_plan() const { return plan_.load() != nullptr; }
  /// The plan's graph, followed by those of the later versions.
  std::string details() const override;
  std::string summary() const override;

 private:
  struct Plan;

  const Plan* make_plan_if_hot(std::span<const Value> inputs, Context& context);
  std::unique_ptr<Plan> make_plan(std::span<const Value> inputs, const Context& context);
  std::unique_ptr<Plan> plain_plan(std::string reason) const;
  std::unique_ptr<Plan> cut_plan(const Node& barrier, std::string reason) const;
  std::unique_ptr<Plan> backward_plan() const;
  void cut(Graph& graph, const Node& barrier) const;
  Exit run_plan(const Plan& plan, std::span<Value> inputs, std::span<Value> outputs, Context& context) const;
  void run_profiled(std::span<Value> inputs, std::span<Value> outputs, Context& context);
  void retire(const Plan& plan);
  Executor& fallback();

  const Toolchain& toolchain_;
  const Position position_;
  std::unique_ptr<Graph> graph_;
  const Bytecode profiling_code_;

  std::atomic<uint64_t> runs_;
  std::atomic<const Plan*> plan_{nullptr};
  std::atomic<Executor*> published_fallback_{nullptr};
  // A retired plan may be freed once no other call is in this executor.
  std::atomic<int> callers_{0};
  // The last attempt met an obstacle that may pass, and no call has failed since to explain it.
  std::atomic<bool> was_postponed_{false};

  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Plan>> plans_;
  std::unique_ptr<Executor> fallback_;
};

}  // namespace rushlight::core
