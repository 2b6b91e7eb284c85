#include "profiler/backward_graphs.h"

#include <algorithm>

#include "interpreter/interpret.h"
#include "profiler/interpret_backward.h"
#include "runtime/ir/text/printer.h"

namespace rushlight::core {
namespace {

/// Where a loop is interpreted, each number of trips has a backward plan of its own. Past this many, plans
/// are interpreted. Those that have a loop themselves get as many places again.
constexpr size_t most_backward_plans = 64;
/// A longer backward graph would take seconds to compile.
constexpr size_t most_optimized_transfers = 8192;
/// A longer plan most likely comes from a loop in a profiled call, and will not be seen again once that is
/// compiled. So it gets its graph only after those calls.
constexpr size_t most_eager_transfers = 2048;

}  // namespace

Executor* BackwardGraphs::find_executor(const BackwardPlan& backward_plan) {
  const std::lock_guard lock(mutex_);
  const Pool::Scope outlives_the_call(nullptr);
  auto found = known_.find(backward_plan);
  if (found == known_.end()) {
    const bool has_loop =
        std::ranges::count(backward_plan.transfers, Branch::Kind::Joint, &BackwardPlan::Transfer::kind) > 0;
    if (known_.size() >= most_backward_plans * (has_loop ? 2 : 1) ||
        backward_plan.transfers.size() > most_optimized_transfers) {
      latest_ = &(latest_unknown_ = backward_plan);
      return nullptr;
    }
    found = known_.try_emplace(backward_plan).first;
  }
  latest_ = &found->first;
  Known& known = found->second;
  const bool is_due = backward_plan.transfers.size() <= most_eager_transfers ||
                      ++known.runs > toolchain_.options.profile_runs;
  if (!known.executor && toolchain_.options.optimize && is_due) {
    known.executor = Executor::start(
        make_backward_graph(found->first), toolchain_,
        {fmt::format("{}/backward {}", method_, ++executor_count_), 0, true, {backward_plan.is_recorded}});
  }
  return known.executor.get();
}

Values BackwardGraphs::run(const BackwardPlan& backward_plan, Values inputs, Context& context) {
  Executor* executor = find_executor(backward_plan);
  if (executor == nullptr) return interpret_backward(backward_plan, std::move(inputs), context);
  Values results(backward_plan.wanted.size());
  executor->call(span_of(inputs), span_of(results), context);
  return results;
}

std::optional<std::string> BackwardGraphs::latest_text() const {
  const std::lock_guard lock(mutex_);
  if (latest_ == nullptr) return std::nullopt;
  const auto found = known_.find(*latest_);
  const Executor* executor = found != known_.end() ? found->second.executor.get() : nullptr;
  if (executor == nullptr) return to_string(*make_backward_graph(*latest_));
  return executor->has_plan() ? executor->details() : to_string(executor->profiled_graph());
}

std::vector<const Executor*> BackwardGraphs::executors() const {
  const std::lock_guard lock(mutex_);
  std::vector<const Executor*> found;
  for (const auto& [backward_plan, known] : known_) {
    if (known.executor) found.push_back(known.executor.get());
  }
  return found;
}

Value CallRunner::call(const Function& function, const Values& arguments) {
  Values consumed = arguments;
  return interpret(function, span_of(consumed), context_);
}

}  // namespace rushlight::core
