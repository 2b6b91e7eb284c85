#include "api/report/inventory.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "interpreter/native_loop.h"
#include "operators/elementwise/copy.h"
#include "profiler/hot_loop.h"
#include "runtime/ir/operator.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core {
namespace {

std::string main_operator_of(const Launch& launch) {
  switch (launch.kernel.reduction) {
    case Reduction::Dot: return "matmul, convolution";
    case Reduction::Sum: return "sum";
    case Reduction::Product: return "prod";
    case Reduction::Max: return "max";
    case Reduction::Min: return "min";
    default: break;
  }
  std::string names;
  std::set<std::string> seen;
  std::istringstream words(launch.label);
  for (std::string word; words >> word;) {
    if (seen.insert(word).second) names += (names.empty() ? "" : " ") + word;
  }
  return names;
}

/// Whether running the node adds to `interpreted_ops`, or may do so.
bool computes_a_tensor(const Node& node) {
  if (!node.is(NodeKind::Operator)) return false;
  const bool gives_tensor =
      std::ranges::any_of(node.outputs(), [](const Var* var) { return var->type->is(TypeKind::Tensor); });
  switch (node.op->role) {
    case Role::Compute: return !only_allocates(*node.op);
    case Role::Write: return true;
    case Role::ReadsData:
    case Role::Composite: return gives_tensor;
    default: return false;
  }
}

InterpretedNode explain_node(const Node& node, const Plan& plan, SourceLines& lines) {
  const auto because = [&](Hindrance hindrance, std::string why) {
    return InterpretedNode{operator_name(node), hindrance, std::move(why), lines.name(node.location)};
  };
  if (plan.kind == Plan::Kind::Plain) {
    const bool has_run_out = plan.reason.find("too many versions") != std::string::npos;
    return because(has_run_out ? Hindrance::TooManyVersions : Hindrance::NotSpecialized, plan.reason);
  }
  if (plan.kind == Plan::Kind::Specialized) {
    const auto* objection = dynamic_cast<const Declined*>(node.payload.get());
    return because(Hindrance::NoKernel, objection != nullptr ? objection->reason : "it has no kernel");
  }
  // The plan's reason speaks only of its first cut.
  return because(Hindrance::Cut, node.op->role == Role::ReadsData
                                     ? "its result depends on data, so the graph is cut there"
                                     : "it lies between regions");
}

/// Visits each executor before those inside it.
class InventoryTaker {
 public:
  explicit InventoryTaker(SourceLines& lines) : lines_(lines) {}

  void visit(const Executor& executor) {
    const std::string path = executor.position().name + "/";
    if (std::ranges::any_of(unused_paths_,
                            [&](const std::string& prefix) { return path.starts_with(prefix); }))
      return;
    const bool has_plan = executor.has_plan();
    for (const TieredLoop* loop : executor.loops()) {
      if (!has_plan && loop->native() != nullptr) ++inventory.native_loops;
      // A hot loop's executor serves only the profiled runs of the graph around it.
      if (has_plan && loop->executor() != nullptr)
        unused_paths_.push_back(loop->executor()->position().name + "/");
    }
    // Profiled calls leave behind a backward graph of their own, which never runs again.
    if (!has_plan && executor.position().nesting == 0 && path.find("/backward ") != std::string::npos) return;

    RegionInfo region{.executor = &executor, .name = executor.position().name, .outcome = "profiled"};
    if (executor.pending_evidence())
      region.waits = has_plan ? Hindrance::NoVersionFits : Hindrance::NotHotYet;
    if (!has_plan && !region.waits) return;  // It has never run.
    uint64_t most_calls = 0;
    executor.visit_plans([&](const Plan& plan) {
      if (plan.calls >= most_calls) region.outcome = plan.outcome();
      most_calls = std::max<uint64_t>(most_calls, plan.calls);
      add_plan(plan, region);
    });
    inventory.versions += region.versions;
    inventory.seconds += region.seconds;
    inventory.regions.push_back(std::move(region));
  }

  Inventory inventory;

 private:
  void add_plan(const Plan& plan, RegionInfo& region) {
    region.calls += plan.calls;
    region.misses += plan.misses;
    if (plan.kind == Plan::Kind::Specialized) ++region.versions;
    const std::string caller = callers_[region.executor];
    for (KernelInfo& kernel : kernels_in(plan, lines_)) {
      if (!caller.empty()) kernel.source = caller;
      ++region.kernels;
      region.seconds += kernel.seconds;
      inventory.kernels.push_back(std::move(kernel));
    }
    for (InterpretedNode& node : interpreted_in(plan, lines_)) {
      if (!caller.empty()) node.source = caller;
      inventory.interpreted.push_back(std::move(node));
    }
    for (const Node* node : plan.graph->all_nodes()) {
      if (NativeLoop::of(*node) != nullptr) ++inventory.native_loops;
      if (const auto* inner = dynamic_cast<const Executor*>(node->payload.get()))
        callers_[inner] = caller.empty() && node->op != nullptr ? lines_.name(node->location) : caller;
    }
  }

  SourceLines& lines_;
  std::vector<std::string> unused_paths_;
  // A region that is part of an operator's script has lines of the library. They would mean nothing to the
  // model's author, so its work counts under the line that calls the operator.
  std::map<const Executor*, std::string> callers_;
};

}  // namespace

Inventory take_inventory(std::span<const Method* const> methods, SourceLines& lines) {
  InventoryTaker taker(lines);
  for (const Method* method : methods)
    method->visit_executors([&](const Executor& executor) { taker.visit(executor); });
  return std::move(taker.inventory);
}

std::vector<KernelInfo> kernels_in(const Plan& plan, SourceLines& lines) {
  std::vector<KernelInfo> kernels;
  for (const auto& [launch, location] : plan.launches()) {
    kernels.push_back({launch->label, main_operator_of(*launch), to_string(launch->kernel.extents),
                       lines.name(location), launch->runs, static_cast<double>(launch->nanoseconds) / 1e9});
  }
  const auto add_native = [&](const NativeLaunch& launch, const LocationPtr& location) {
    kernels.push_back({launch.label, launch.label, to_string(launch.kernel.operands[0].sizes),
                       lines.name(location), launch.runs, static_cast<double>(launch.nanoseconds) / 1e9});
  };
  for (const Node* node : plan.graph->all_nodes()) {
    if (node->is(NodeKind::NativeLaunch)) add_native(node->payload_as<NativeLaunch>(), node->location);
  }
  for (const Replay* work : plan.replays()) {
    for (const Replay::Task& task : work->tasks) {
      if (task.native) add_native(*task.native, nullptr);
    }
  }
  return kernels;
}

std::vector<InterpretedNode> interpreted_in(const Plan& plan, SourceLines& lines) {
  std::vector<InterpretedNode> nodes;
  for (const Node* node : plan.graph->all_nodes()) {
    if (computes_a_tensor(*node) && runs_of(*node->owner()) != 0)
      nodes.push_back(explain_node(*node, plan, lines));
  }
  return nodes;
}

std::string operator_name(const Node& node) {
  return node.op != nullptr ? node.op->schema.name : std::string(name_of(node.kind));
}

}  // namespace rushlight::core
