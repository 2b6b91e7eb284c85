#include "profiler/backward_graphs.h"

#include <algorithm>

#include "interpreter/interpret.h"
#include "runtime/ir/text/printer.h"

namespace rushlight::core {
namespace {

/// Where a loop is interpreted, each number of trips has a backward plan of its own. Past this many, a graph
/// is built for each use. Plans that have a loop themselves get as many places again.
constexpr size_t most_backward_plans = 64;
/// A longer backward graph would take seconds to compile.
constexpr size_t most_optimized_transfers = 8192;

}  // namespace

std::shared_ptr<const BackwardGraphs::Known> BackwardGraphs::find(const BackwardPlan& backward_plan) {
  const std::lock_guard lock(mutex_);
  if (const auto found = known_.find(backward_plan); found != known_.end()) return latest_ = found->second;
  const Pool::Scope outlives_the_call(nullptr);
  const bool has_loop =
      std::ranges::count(backward_plan.transfers, Branch::Kind::Joint, &BackwardPlan::Transfer::kind) > 0;
  const bool is_kept = known_.size() < most_backward_plans * (has_loop ? 2 : 1);
  auto made = std::make_shared<Known>();
  made->plan = backward_plan;
  if (is_kept && toolchain_.options.optimize && backward_plan.transfers.size() <= most_optimized_transfers) {
    made->executor = Executor::start(
        make_backward_graph(backward_plan), toolchain_,
        {fmt::format("{}/backward {}", method_, known_.size() + 1), 0, true, backward_plan.is_recorded});
  } else {
    made->graph = make_backward_graph(backward_plan);
    made->code = compile_bytecode(*made->graph, Profiling::Off);
  }
  if (is_kept) known_.emplace(backward_plan, made);
  return latest_ = made;
}

Values BackwardGraphs::run(const BackwardPlan& backward_plan, Values inputs, Context& context) {
  const std::shared_ptr<const Known> known = find(backward_plan);
  Values results(backward_plan.wanted.size());
  if (known->executor) {
    known->executor->call(span_of(inputs), span_of(results), context);
  } else {
    core::run(known->code, span_of(inputs), Inputs::Consume, span_of(results), context);
  }
  return results;
}

std::optional<std::string> BackwardGraphs::latest_text() const {
  const std::lock_guard lock(mutex_);
  if (!latest_) return std::nullopt;
  const Executor* executor = latest_->executor.get();
  if (executor == nullptr) return to_string(*latest_->graph);
  return executor->has_plan() ? executor->details() : to_string(executor->profiled_graph());
}

std::vector<const Executor*> BackwardGraphs::executors() const {
  const std::lock_guard lock(mutex_);
  std::vector<const Executor*> found;
  for (const auto& [backward_plan, known] : known_) {
    if (known->executor) found.push_back(known->executor.get());
  }
  return found;
}

Value CallRunner::call(const Function& function, const Values& arguments) {
  Values consumed = arguments;
  return interpret(function, span_of(consumed), context_);
}

}  // namespace rushlight::core
