#pragma once

#include "profiler/plan.h"

namespace rushlight::core {

struct CallSample;
class TieredLoop;

/// Runs one graph in the best tier that it has. A call first tries the versions, which are guarded plans. If
/// none accepts it, it runs the last resort, an unguarded plan. If there is no last resort either, the call
/// is interpreted and profiled, and enough such calls lead to a new plan. Any number of threads may call it.
class Executor final : public Callable {
 public:
  /// The graph holds its profile nodes, which have seen `runs` runs.
  Executor(std::unique_ptr<Graph> graph, uint64_t runs, const Toolchain& toolchain, Position position);
  ~Executor() override;
  /// For a graph as it comes from the script compiler or the tape.
  static std::unique_ptr<Executor> start(std::unique_ptr<Graph> graph, const Toolchain& toolchain,
                                         Position position);

  void call(std::span<Value> inputs, std::span<Value> outputs, Context& context) override;

  /// Makes a plan at once from a saved profile. Null if it would be of no use.
  const Plan* plan_ahead(Evidence evidence, const CallSample& call, bool has_varying_sizes, Context& context);

  const Position& position() const { return position_; }
  const Graph& profiled_graph() const { return *graph_; }
  const std::vector<TieredLoop*>& loops() const { return loops_; }
  bool has_plan() const;
  /// The versions in order, and then the last resort.
  void visit_plans(const std::function<void(const Plan&)>& visit) const;
  /// The profile of the runs that have not led to a plan yet, if there are any.
  std::optional<Evidence> pending_evidence() const;
  /// The plans' graphs.
  std::string details() const override;
  std::string summary() const override;

 private:
  struct Job;

  std::optional<Exit> try_versions(std::span<Value> inputs, std::span<Value> outputs, Context& context);
  Exit try_version(const Plan& plan, std::span<Value> inputs, std::span<Value> outputs, Context& context);
  void note_miss(const Plan& plan, bool was_late, const GuardFailure* failure, const Node* failed_stage);
  void make_room();
  void retire(const Plan& plan, std::string_view reason);
  void run_profiled(std::span<Value> inputs, std::span<Value> outputs, Context& context, bool records);

  const Plan* plan_if_hot(std::span<const Value> inputs, Context& context, uint64_t generation);
  const Plan* run_job(Job& job);
  std::unique_ptr<Plan> compile(const Graph& graph, Job& job, std::optional<bool> has_varying_sizes) const;
  const Plan* publish(std::unique_ptr<Plan> plan, std::atomic<uint64_t>& version_count);
  std::vector<const Plan*> live_plans() const;
  std::vector<LocationPtr> unsteady_sizes() const;

  const Toolchain& toolchain_;
  const Position position_;
  const std::unique_ptr<Graph> graph_;
  const std::vector<TieredLoop*> loops_;
  std::vector<Record*> records_;
  const Bytecode profiling_code_;

  std::vector<std::atomic<const Plan*>> versions_;  // With gaps where one was retired.
  std::atomic<const Plan*> last_resort_{nullptr};
  // Counts the published plans. A call that missed while a plan was being published sees it change, and does
  // not ask for another plan.
  std::atomic<uint64_t> generation_{0};
  // A retired plan may be freed once no other call is in this executor.
  std::atomic<int> callers_{0};

  std::atomic<uint64_t> runs_;
  std::atomic<uint64_t> runs_needed_;
  std::atomic<bool> profile_is_spent_{false};
  std::atomic<bool> is_compiling_{false};
  // The last compilation was put off because its call seemed about to fail, and no call has failed since. The
  // next one is then not put off for that reason.
  std::atomic<bool> was_postponed_{false};
  std::atomic<int> postponements_{0};
  std::atomic<uint64_t> most_late_misses_;
  // How many calls a version must have missed to give way to a new one. It doubles each time, so that more
  // kinds of call than there are versions do not keep the compiler busy.
  std::atomic<uint64_t> misses_to_give_way_;

  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Plan>> plans_;  // Retired ones too.
  InputSignature latest_call_;
  std::vector<LocationPtr>
      failed_sizes_;  // Once for each version that a guard on a size from data has retired.
};

}  // namespace rushlight::core
