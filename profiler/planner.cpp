#include "profiler/planner.h"

#include <algorithm>

#include "passes/call_sample.h"
#include "passes/host_calls.h"
#include "passes/specialize/insert_profiling.h"
#include "passes/specialize/partial_evaluate.h"
#include "passes/specialize/size_changes.h"
#include "passes/specialize/specialize_gradients.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/gradient_queries.h"
#include "runtime/ir/operator.h"
#include "runtime/support/stack.h"

namespace rushlight::core {
namespace {

constexpr int deepest_nesting = 64;

class Planner : PlanRequest {
 public:
  explicit Planner(const PlanRequest& request) : PlanRequest(request), options_(toolchain.options) {}

  std::unique_ptr<Plan> choose() const {
    if (!toolchain.backend) return plain("no code can be generated for this processor");
    if (versions >= options_.max_versions) return plain("there are too many versions");
    if (runs > 0 && !computes_on_tensors(graph)) return plain("it does not compute on tensors");
    try {
      if (std::unique_ptr<Plan> plan = guard_gradients()) return plan;
      return specialize_or_cut();
    } catch (const Error& declined) {
      return plain(declined.what());
    } catch (const StackExhausted& cause) {
      return plain(cause.what());
    } catch (const std::bad_alloc&) {
      return plain("the compiler ran out of memory");
    } catch (const std::logic_error& bug) {
      if (options_.verify && !options_.in_background) throw;
      return plain(bug.what());
    }
  }

 private:
  std::unique_ptr<Plan> specialize_or_cut() const {
    PassLog log(toolchain);
    const std::unique_ptr<Graph> rewritten = apply_custom_passes(log);
    const Graph& source = rewritten ? *rewritten : graph;
    const SizeChanges changes = find_size_changes(graph, call);
    const OpenSizes open = find_open_sizes(source, call);
    Specialization general;
    if (has_varying_sizes.value_or(!open.empty() || changes == SizeChanges::Constant ||
                                   (changes == SizeChanges::Some && versions >= options_.static_versions))) {
      general = partial_evaluate(source, call, tape_use(), options_, {true, open, unsteady_sizes});
      if (std::unique_ptr<Plan> plan = compile_unless_declined(general, log)) return plan;
      if (general.obstacle == Obstacle::Passing) general.barrier = nullptr;
    }
    Specialization exact = evaluate(source);
    // The barrier must be a node of the original graph, since that is the one to be cut.
    if (!exact.graph && rewritten) exact = evaluate(graph);
    if (!exact.graph) {
      if (exact.obstacle == Obstacle::FirstWrite && may_await_thaw) return nullptr;
      if (exact.obstacle == Obstacle::Passing && may_wait) return nullptr;
      return cut(exact.barrier, exact.reason);
    }
    // Sizes change all the time, so exact versions would only pile up. Cut at the node that depends on a
    // size: the regions on either side can then take any sizes.
    if (general.barrier != nullptr && !rewritten && changes == SizeChanges::Constant) {
      std::unique_ptr<Plan> plan = cut(general.barrier, general.reason);
      plan->is_cut_for_sizes = true;
      return plan;
    }
    try {
      std::unique_ptr<Plan> plan = compile(exact, log);
      plan->reason = general.reason.substr(0, general.reason.find('\n'));
      return plan;
    } catch (const HostCallAtRisk& risk) {
      return cut(rewritten ? evaluate(graph).barrier : exact.barrier, risk.what());
    }
  }

  TapeUse tape_use() const { return {position.tape_escapes, position.may_summarize_tape()}; }

  Specialization evaluate(const Graph& source) const {
    return partial_evaluate(source, call, tape_use(), options_, {.unsteady = unsteady_sizes});
  }

  /// A copy of the graph, rewritten by the custom passes. Null if there are no such passes.
  std::unique_ptr<Graph> apply_custom_passes(PassLog& log) const {
    if (options_.custom_passes.empty()) return nullptr;
    std::unique_ptr<Graph> rewritten = copy();
    for (const CustomPass& pass : options_.custom_passes) {
      pass.rewrite(*rewritten);
      log.add(pass.name, *rewritten);
    }
    return rewritten;
  }

  /// Null if `general` has no graph, or if a pass refuses varying sizes. `general.reason` then says why.
  std::unique_ptr<Plan> compile_unless_declined(Specialization& general, PassLog log) const {
    if (!general.graph) return nullptr;
    try {
      return compile(general, log);
    } catch (const Error& declined) {
      general = {nullptr, nullptr, declined.what()};
      return nullptr;
    }
  }

  std::unique_ptr<Plan> compile(Specialization& result, PassLog& log) const {
    log.add("partial_evaluate", *result.graph);
    optimize(*result.graph, toolchain, log);
    auto plan = std::make_unique<Plan>(Plan::Kind::Specialized, std::move(result.graph));
    plan->tape_mode = !call.tape              ? TapeMode::Absent
                      : call.tape->is_enabled ? TapeMode::Enabled
                                              : TapeMode::Disabled;
    plan->fragment = std::move(result.fragment);
    plan->warnings = std::move(result.warnings);
    plan->passes = std::move(log.records);
    return plan;
  }

  std::unique_ptr<Graph> copy() const {
    std::unique_ptr<Graph> copied = copy_graph(graph);
    // Each loop's TieredLoop belongs to the profiled graph, so the copy must not share it.
    for (Node* node : copied->all_nodes()) {
      if (node->is(NodeKind::Loop)) node->payload.reset();
    }
    return copied;
  }

  std::unique_ptr<Plan> plain(std::string reason) const {
    std::unique_ptr<Graph> copied = copy();
    optimize_unspecialized(*copied, toolchain);
    return std::make_unique<Plan>(Plan::Kind::Plain, std::move(copied), std::move(reason));
  }

  /// Null unless this is a backward graph whose profile gives specialize_gradients something to guard.
  std::unique_ptr<Plan> guard_gradients() const {
    if (position.nesting > 0 || !is_backward_graph(graph)) return nullptr;
    std::unique_ptr<Graph> guarded = copy();
    const Node* guard = specialize_gradients(*guarded);
    if (guard == nullptr) return nullptr;
    cut_regions(*guarded, *guard, runs, make_region);
    return std::make_unique<Plan>(Plan::Kind::GuardedBackward, std::move(guarded));
  }

  std::unique_ptr<Plan> cut(const Node* barrier, const std::string& reason) const {
    if (barrier == nullptr || position.nesting >= deepest_nesting) return plain(reason);
    std::unique_ptr<Graph> pieces = copy();
    const std::vector<Node*> originals = graph.nodes();
    Node& copied = *pieces->nodes().at(std::ranges::find(originals, barrier) - originals.begin());
    cut_regions(*pieces, copied, runs, make_region);
    optimize_unspecialized(*pieces, toolchain);
    const std::string_view name = barrier->op != nullptr ? barrier->op->schema.name : name_of(barrier->kind);
    auto plan = std::make_unique<Plan>(Plan::Kind::Cut, std::move(pieces),
                                       fmt::format("it is cut at {}, because {}", name, reason));
    plan->obstacle = barrier->location;
    return plan;
  }

  const EngineOptions& options_;
};

}  // namespace

std::unique_ptr<Plan> make_plan(const PlanRequest& request) { return Planner(request).choose(); }

}  // namespace rushlight::core
