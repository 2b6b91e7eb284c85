#include "profiler/executor.h"

#include <algorithm>

#include "autograd/tape.h"
#include "passes/specialize/inline_calls.h"
#include "passes/specialize/insert_profiling.h"
#include "passes/specialize/specialize_gradients.h"
#include "profiler/hot_loop.h"
#include "runtime/ir/gradient_queries.h"

// The half of the executor that runs calls. executor_plans.cpp makes its plans.

namespace rushlight::core {
namespace {

/// Profiled runs after a guess at a branch has kept failing: enough to see both sides.
constexpr uint64_t runs_to_reconsider = 16;
/// A guess that is wrong less often than once in this many calls costs less than a cut.
constexpr uint64_t calls_per_tolerable_miss = 8;

class Presence {
 public:
  explicit Presence(std::atomic<int>& count) : count_(count) { ++count_; }
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence() { --count_; }

 private:
  std::atomic<int>& count_;
};

std::vector<TieredLoop*> tier_loops(Graph& graph, const Toolchain& toolchain, const Position& position) {
  std::vector<TieredLoop*> loops;
  for (Node* node : graph.all_nodes()) {
    if (!node->is(NodeKind::Loop)) continue;
    auto loop =
        std::make_shared<TieredLoop>(node->block(), toolchain, position.inner("loop", loops.size() + 1));
    loops.push_back(loop.get());
    node->payload = std::move(loop);
  }
  return loops;
}

std::unique_ptr<Graph> with_own_records(std::unique_ptr<Graph> graph) {
  separate_records(*graph);
  return graph;
}

uint64_t work_done(const Context& context) {
  return context.counters.kernel_launches + context.counters.interpreted_ops;
}

}  // namespace

Executor::Executor(std::unique_ptr<Graph> graph, uint64_t runs, const Toolchain& toolchain, Position position)
    : toolchain_(toolchain),
      position_(std::move(position)),
      graph_(with_own_records(std::move(graph))),
      loops_(tier_loops(*graph_, toolchain, position_)),
      profiling_code_(compile_bytecode(*graph_, Profiling::On)),
      versions_(toolchain.options.max_versions),
      runs_(runs),
      runs_needed_(toolchain.options.profile_runs),
      most_late_misses_(toolchain.options.late_misses),
      misses_to_give_way_(toolchain.options.dormant_misses) {
  for (const Node* node : profile_nodes_of(*graph_)) records_.push_back(record_of(*node));
}

Executor::~Executor() = default;

std::unique_ptr<Executor> Executor::start(std::unique_ptr<Graph> graph, const Toolchain& toolchain,
                                          Position position) {
  inline_calls(*graph);
  if (is_backward_graph(*graph)) specialize_gradients(*graph);
  insert_profiling(*graph);
  for (const CustomPass& pass : toolchain.options.custom_passes) pass.instrument(*graph);
  return std::make_unique<Executor>(std::move(graph), 0, toolchain, std::move(position));
}

void Executor::call(std::span<Value> inputs, std::span<Value> outputs, Context& context) {
  const Presence presence(callers_);
  const uint64_t generation = generation_;
  std::optional<Exit> exit = try_versions(inputs, outputs, context);
  if (exit == Exit::Returned) return;
  if (exit == Exit::GuardFailed) make_room();
  if (exit != Exit::KernelFailed && last_resort_ == nullptr) {
    const Plan* made = plan_if_hot(inputs, context, generation);
    if (made != nullptr && made->is_guarded()) exit = try_version(*made, inputs, outputs, context);
    if (exit == Exit::Returned) return;
  }
  // Every write has been undone, so the interpreter starts over and raises the error in the right state.
  if (exit == Exit::KernelFailed) return run_profiled(inputs, outputs, context, false);
  const Plan* plan = last_resort_;
  // A cut graph's regions count their own guard failures.
  const bool falls_back = exit == Exit::GuardFailed && (plan == nullptr || plan->regions.empty());
  if (falls_back) ++context.counters.guard_failures;
  if (plan != nullptr) {
    // Finding a kernel allocates, which a hot call must not.
    const Setting kernels(context.kernels, falls_back ? toolchain_.kernels.get() : context.kernels);
    plan->calls.add();
    run(plan->code, inputs, Inputs::Consume, outputs, context);
  } else {
    run_profiled(inputs, outputs, context, !is_compiling_ && !profile_is_spent_);
  }
}

/// Tries each version until one passes its guards, dormant ones last. Nothing if there is no version.
std::optional<Exit> Executor::try_versions(std::span<Value> inputs, std::span<Value> outputs,
                                           Context& context) {
  std::optional<Exit> exit;
  SmallVector<const Plan*, 64> dormant;
  for (const std::atomic<const Plan*>& slot : versions_) {
    const Plan* plan = slot;
    if (plan == nullptr) continue;
    if (plan->misses_in_a_row >= static_cast<uint64_t>(toolchain_.options.dormant_misses)) {
      dormant.push_back(plan);
    } else if (exit = try_version(*plan, inputs, outputs, context); exit != Exit::GuardFailed) {
      return exit;
    }
  }
  for (const Plan* plan : dormant) {
    if (exit = try_version(*plan, inputs, outputs, context); exit != Exit::GuardFailed) break;
  }
  return exit;
}

Exit Executor::try_version(const Plan& plan, std::span<Value> inputs, std::span<Value> outputs,
                           Context& context) {
  Monitor& monitor = toolchain_.monitor;
  std::optional<GuardFailure> failure;
  if ((monitor.listens() || toolchain_.options.explains) &&
      plan.misses_in_a_row < static_cast<uint64_t>(toolchain_.options.dormant_misses))
    failure.emplace();
  const uint64_t work_before = work_done(context);
  context.sizes.failed_stage = nullptr;
  const Exit exit =
      plan.attempt(inputs, outputs, context,
                   {toolchain_.fault_injector.get(), monitor.clock(), failure ? &*failure : nullptr});
  if (exit == Exit::GuardFailed)
    note_miss(plan, work_done(context) != work_before, failure ? &*failure : nullptr,
              context.sizes.failed_stage);
  if (exit != Exit::Returned) return exit;
  if (plan.kind == Plan::Kind::Specialized) {
    ++context.counters.specialized_runs;
    if (plan.calls == 0) {
      context.pool.trim();  // The interpreter's temporaries are not needed again.
      for (const auto& [place, message] : plan.warnings) {
        if (context.warnings != nullptr) context.warnings->warn(place.get(), message);
      }
    }
  }
  plan.calls.add();
  if (plan.misses_in_a_row != 0) plan.misses_in_a_row.set(0);
  return exit;
}

void Executor::note_miss(const Plan& plan, bool was_late, const GuardFailure* failure,
                         const Node* failed_stage) {
  plan.misses.add();
  plan.misses_in_a_row.add();
  if (failure != nullptr) {
    const GuardFailure told = !failure->expected.empty()
                                  ? *failure
                                  : GuardFailure{{}, "the gradients that it was made for", "others", {}};
    toolchain_.monitor.log("guard_failure", {{"region", position_.name},
                                             {"version", plan.number},
                                             {"value", told.value},
                                             {"expected", told.expected},
                                             {"seen", told.seen},
                                             {"source", source_of(told.location)}});
    const std::lock_guard lock(mutex_);
    plan.latest_failure = told;
  }
  if (plan.kind != Plan::Kind::Specialized) return;
  if (plan.is_stale()) {
    // The old profile stays, since it shows which of the weights change.
    profile_is_spent_ = false;
    return retire(plan, "its constants have changed");
  }
  if (!was_late) return;
  plan.late_misses.add();
  const bool keeps_failing =
      plan.late_misses >= most_late_misses_ && plan.late_misses * calls_per_tolerable_miss >= plan.calls;
  if (failed_stage != nullptr) {
    // A version that has failed twice and never passed rests on a wrong guess.
    if (!keeps_failing && (plan.calls > 0 || plan.late_misses < 2)) return;
    const std::lock_guard lock(mutex_);
    failed_sizes_.push_back(failed_stage->location);
    return retire(plan, "a guard on a size from data keeps failing");
  }
  if (!keeps_failing) return;
  // Retire every version. One that serves the other side of the branch would keep those calls out of the new
  // profile.
  for (const Plan* version : versions_) {
    if (version != nullptr && version->kind == Plan::Kind::Specialized)
      retire(*version, "a guess at a branch keeps failing");
  }
  most_late_misses_ = 2 * most_late_misses_;
  runs_needed_ = std::max<uint64_t>(toolchain_.options.profile_runs, runs_to_reconsider);
  profile_is_spent_ = true;
}

/// If there is no room for a version for this call, retires the one that has gone unused for longest.
void Executor::make_room() {
  const Plan* last = last_resort_;
  if (last == nullptr || !last->regions.empty() || last->calls < misses_to_give_way_) return;
  const Plan* idlest = nullptr;
  for (const Plan* version : versions_) {
    if (version == nullptr) return;
    if (idlest == nullptr || version->misses_in_a_row > idlest->misses_in_a_row) idlest = version;
  }
  if (idlest == nullptr || idlest->misses_in_a_row < misses_to_give_way_) return;
  misses_to_give_way_ = 2 * misses_to_give_way_;
  retire(*idlest, "it is not used, and another kind of call needs its place");
}

void Executor::retire(const Plan& plan, std::string_view reason) {
  for (std::atomic<const Plan*>& slot : versions_) {
    const Plan* expected = &plan;
    if (!slot.compare_exchange_strong(expected, nullptr)) continue;
    // There is room for a version again. A plan with regions stays, since they may be compiling.
    if (const Plan* last = last_resort_; last != nullptr && last->regions.empty())
      last_resort_.compare_exchange_strong(last, nullptr);
    runs_ = 0;
    toolchain_.monitor.log(
        "retire", {{"region", position_.name}, {"version", plan.number}, {"reason", std::string(reason)}});
  }
}

void Executor::run_profiled(std::span<Value> inputs, std::span<Value> outputs, Context& context,
                            bool records) {
  const Pool::Thrift thrift(context.pool);
  const Setting kernels(context.kernels, toolchain_.kernels.get());
  if (!records) {
    run(profiling_code_, inputs, Inputs::Consume, outputs, context, {.records = false});
    return;
  }
  InputSignature call = InputSignature::of(inputs, context);
  for (TieredLoop* loop : loops_) loop->start_run();
  const bool was_postponed = was_postponed_.exchange(false);
  run(profiling_code_, inputs, Inputs::Consume, outputs, context);
  was_postponed_ = was_postponed;
  ++runs_;
  ++context.counters.profiled_runs;
  const std::lock_guard lock(mutex_);
  latest_call_ = std::move(call);
}

}  // namespace rushlight::core
