#include "profiler/executor.h"

#include <algorithm>

#include "passes/cut_regions.h"
#include "passes/inline_calls.h"
#include "passes/insert_profiling.h"
#include "passes/partial_evaluate.h"
#include "passes/specialize_gradients.h"
#include "profiler/pipeline.h"
#include "runtime/grad/handover.h"
#include "runtime/grad/mentions.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/printer.h"
#include "runtime/ops/operator.h"
#include "runtime/profile/fact.h"

namespace rushlight::core {
namespace {

constexpr int deepest_nesting = 64;

/// The epochs that the graph's guards wait for.
std::vector<std::weak_ptr<const void>> epochs_of(const Graph& graph) {
  std::vector<std::weak_ptr<const void>> epochs;
  for (const Node* node : graph.all_nodes()) {
    if (!node->is(NodeKind::TypeCheck) && !node->is(NodeKind::Guard)) continue;
    for (const Fact& fact : node->payload_as<Guards>().facts) {
      if (fact.epoch) epochs.push_back(fact.epoch_lifetime);
    }
  }
  return epochs;
}

class Presence {
 public:
  explicit Presence(std::atomic<int>& count) : count_(count) { ++count_; }
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence() { --count_; }

 private:
  std::atomic<int>& count_;
};

Exit run_specialized(const Bytecode& code, std::span<Value> inputs, std::span<Value> outputs,
                     Context& context, Sabotage* sabotage) {
  try {
    return run(code, inputs, Inputs::Keep, outputs, context, sabotage);
  } catch (const OutOfMemory&) {
    // Without its arena it never started. Later it may have written, so nothing can start over.
    if (context.arena.size() >= code.arena_size) throw;
    return Exit::KernelFailed;
  } catch (const DeviceError&) {
    throw;
  } catch (const Error&) {
    return Exit::KernelFailed;
  }
}

enum class TapeMode : uint8_t { Absent, Disabled, Enabled };

TapeMode tape_mode_of(const Context& context) {
  if (context.tape == nullptr) return TapeMode::Absent;
  return context.tape->is_enabled ? TapeMode::Enabled : TapeMode::Disabled;
}

}  // namespace

struct Executor::Plan {
  enum class Kind : uint8_t { Unguarded, GuardedBackward, Specialized };

  Kind kind;
  std::unique_ptr<Graph> graph;
  std::string reason{};                   // Why it is unguarded.
  TapeMode tape_mode = TapeMode::Absent;  // That it was specialized for.
  std::shared_ptr<const Handover> handover{};
  Bytecode code = compile_bytecode(*graph, Profiling::Off);
  std::vector<std::weak_ptr<const void>> epochs = epochs_of(*graph);

  /// Its constants have changed in every instance, so its guards can never pass again.
  bool is_stale() const {
    return std::ranges::any_of(epochs, [](const auto& epoch) { return epoch.expired(); });
  }
};

Executor::Executor(std::unique_ptr<Graph> graph, uint64_t runs, const Toolchain& toolchain, Position position)
    : toolchain_(toolchain),
      position_(position),
      graph_(std::move(graph)),
      profiling_code_(compile_bytecode(*graph_, Profiling::On)),
      runs_(runs) {}

Executor::~Executor() = default;

std::unique_ptr<Executor> Executor::start(std::unique_ptr<Graph> graph, const Toolchain& toolchain,
                                          bool hands_on) {
  inline_calls(*graph);
  if (is_backward_graph(*graph)) specialize_gradients(*graph);
  insert_profiling(*graph);
  return std::make_unique<Executor>(std::move(graph), 0, toolchain, Position{.hands_on = hands_on});
}

Exit Executor::run_plan(const Plan& plan, std::span<Value> inputs, std::span<Value> outputs,
                        Context& context) const {
  if (plan.kind == Plan::Kind::GuardedBackward) return run(plan.code, inputs, Inputs::Keep, outputs, context);
  if (plan.tape_mode != tape_mode_of(context)) return Exit::GuardFailed;
  Sabotage* sabotage = toolchain_.sabotage.get();
  if (!plan.handover) return run_specialized(plan.code, inputs, outputs, context, sabotage);
  SmallVector<Value, 8> results(outputs.size() + 1);
  const Exit exit = run_specialized(plan.code, inputs, {results.data(), results.size()}, context, sabotage);
  if (exit != Exit::Returned) return exit;
  std::move(results.begin(), results.end() - 1, outputs.begin());
  plan.handover->play(children_of(results.back()), *context.tape);
  return exit;
}

void Executor::call(std::span<Value> inputs, std::span<Value> outputs, Context& context) {
  const Presence presence(callers_);
  const Plan* plan = plan_.load();
  if (plan == nullptr) plan = make_plan_if_hot(inputs, context);
  if (plan == nullptr || plan->kind == Plan::Kind::Unguarded) {
    if (position_.version > 0) ++context.counters.guard_failures;
    if (plan == nullptr) return run_profiled(inputs, outputs, context);
    run(plan->code, inputs, Inputs::Consume, outputs, context);
    return;
  }
  switch (run_plan(*plan, inputs, outputs, context)) {
    case Exit::Returned:
      context.counters.specialized_runs += plan->kind == Plan::Kind::Specialized ? 1 : 0;
      return;
    // Nothing has been written, so the interpreter starts over and raises the error in the right state.
    case Exit::KernelFailed: run(profiling_code_, inputs, Inputs::Consume, outputs, context); return;
    case Exit::GuardFailed:
      if (!plan->is_stale()) return fallback().call(inputs, outputs, context);
      ++context.counters.guard_failures;
      retire(*plan);
      return run_profiled(inputs, outputs, context);
  }
}

void Executor::run_profiled(std::span<Value> inputs, std::span<Value> outputs, Context& context) {
  const bool was_postponed = was_postponed_.exchange(false);
  run(profiling_code_, inputs, Inputs::Consume, outputs, context);
  was_postponed_ = was_postponed;
  ++runs_;
}

void Executor::retire(const Plan& plan) {
  const Plan* expected = &plan;
  if (plan_.compare_exchange_strong(expected, nullptr)) runs_ = 0;
}

Executor& Executor::fallback() {
  if (Executor* next = published_fallback_.load()) return *next;
  const std::lock_guard lock(mutex_);
  if (!fallback_) {
    const Pool::Scope outlives_the_call(nullptr);
    std::unique_ptr<Graph> graph = copy_graph(*graph_);
    insert_profiling(*graph);
    fallback_ =
        std::make_unique<Executor>(std::move(graph), 0, toolchain_,
                                   Position{position_.version + 1, position_.nesting, position_.hands_on});
    published_fallback_ = fallback_.get();
  }
  return *fallback_;
}

const Executor::Plan* Executor::make_plan_if_hot(std::span<const Value> inputs, Context& context) {
  const auto needed = static_cast<uint64_t>(toolchain_.options.profile_runs);
  if (runs_ < needed) return nullptr;
  // While one thread compiles, the others go on interpreting.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return nullptr;
  if (const Plan* ready = plan_.load()) return ready;
  const Pool::Scope outlives_the_call(nullptr);
  const Interruption::Scope may_take_long(&context.interruption);
  if (callers_ == 1) plans_.clear();
  std::unique_ptr<Plan> plan = make_plan(inputs, context);
  was_postponed_ = !plan;
  if (!plan) {
    runs_ = std::max<uint64_t>(needed, 1) - 1;
    return nullptr;
  }
  if (plan->kind == Plan::Kind::Specialized) {
    plan->code.is_specialized = true;
    ++context.counters.versions;
    context.pool.trim();  // The interpreter's temporaries are not needed again.
  }
  return plan_ = plans_.emplace_back(std::move(plan)).get();
}

/// Null if it is better to try again after this call.
std::unique_ptr<Executor::Plan> Executor::make_plan(std::span<const Value> inputs, const Context& context) {
  if (!toolchain_.backend) return plain_plan("no code can be generated for this processor");
  if (position_.version >= toolchain_.options.max_versions) return plain_plan("there are too many versions");
  if (runs_ > 0 && !computes_on_tensors(*graph_)) return plain_plan("it does not compute on tensors");
  try {
    if (std::unique_ptr<Plan> plan = backward_plan()) return plan;
    Specialization result = partial_evaluate(*graph_, inputs, context, position_.hands_on);
    if (result.graph) {
      optimize(*result.graph, *toolchain_.backend, toolchain_.options);
      return std::make_unique<Plan>(Plan{Plan::Kind::Specialized,
                                         std::move(result.graph),
                                         {},
                                         tape_mode_of(context),
                                         std::move(result.handover)});
    }
    if (result.may_pass && !was_postponed_) return nullptr;
    if (result.barrier == nullptr || position_.nesting >= deepest_nesting) return plain_plan(result.reason);
    return cut_plan(*result.barrier, result.reason);
  } catch (const Error& declined) {
    return plain_plan(declined.what());
  } catch (const std::logic_error& bug) {
    if (toolchain_.options.verify) throw;
    return plain_plan(bug.what());
  }
}

std::unique_ptr<Executor::Plan> Executor::plain_plan(std::string reason) const {
  return std::make_unique<Plan>(Plan{Plan::Kind::Unguarded, copy_graph(*graph_), std::move(reason)});
}

void Executor::cut(Graph& graph, const Node& barrier) const {
  cut_regions(graph, barrier, runs_, [&](std::unique_ptr<Graph> region, uint64_t runs) {
    return std::make_shared<Executor>(std::move(region), runs, toolchain_,
                                      Position{0, position_.nesting + 1, true});
  });
}

/// Null unless this is a backward graph whose profile has something to offer.
std::unique_ptr<Executor::Plan> Executor::backward_plan() const {
  if (position_.nesting > 0 || !is_backward_graph(*graph_)) return nullptr;
  std::unique_ptr<Graph> graph = copy_graph(*graph_);
  const Node* guard = specialize_gradients(*graph);
  if (guard == nullptr) return nullptr;
  cut(*graph, *guard);
  return std::make_unique<Plan>(Plan{Plan::Kind::GuardedBackward, std::move(graph)});
}

std::unique_ptr<Executor::Plan> Executor::cut_plan(const Node& barrier, std::string reason) const {
  std::unique_ptr<Graph> graph = copy_graph(*graph_);
  const std::vector<Node*> originals = graph_->nodes();
  const Node& copy = *graph->nodes().at(std::ranges::find(originals, &barrier) - originals.begin());
  cut(*graph, copy);
  const std::string_view name = barrier.op != nullptr ? barrier.op->schema.name : name_of(barrier.kind);
  return std::make_unique<Plan>(Plan{Plan::Kind::Unguarded, std::move(graph),
                                     fmt::format("it is cut at {}, because {}", name, reason)});
}

std::string Executor::summary() const { return has_plan() ? "" : fmt::format("runs={}", runs_.load()); }

std::string Executor::details() const {
  const std::lock_guard lock(mutex_);
  std::string text;
  if (const Plan* plan = plan_.load()) {
    const std::unique_ptr<Graph> shown = copy_graph(*plan->graph);
    remove_profiling(*shown);
    if (plan->kind == Plan::Kind::Unguarded)
      text = "# Not specialized: " + plan->reason.substr(0, plan->reason.find('\n')) + "\n";
    text += to_string(*shown);
  }
  if (fallback_ && fallback_->has_plan()) text += "# Its fallback:\n" + fallback_->details();
  return text;
}

}  // namespace rushlight::core
