#include <algorithm>

#include "interpreter/native_loop.h"
#include "passes/call_sample.h"
#include "profiler/compiler_thread.h"
#include "profiler/executor.h"
#include "profiler/hot_loop.h"
#include "profiler/planner.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/operator.h"

// The half of the executor that makes and keeps its plans.

namespace rushlight::core {
namespace {

/// When the caller waits for the compiler, profile only as many runs as it takes to see a value change.
constexpr uint64_t most_awaited_runs = 2;
/// Limits how often compilation is put off for a first write. A host that makes a new clone for each call
/// would otherwise put it off for ever.
constexpr int most_postponements = 64;

std::vector<std::pair<size_t, Observations>> sites_of(const Graph& graph) {
  std::vector<std::pair<size_t, Observations>> sites;
  for (size_t index = 0; const Node* node : profile_nodes_of(graph)) {
    if (Observations seen = record_of(*node)->observations(); seen.runs > 0)
      sites.emplace_back(index, std::move(seen));
    ++index;
  }
  return sites;
}

std::string assumptions_of(const Plan& plan) {
  std::string text = std::to_string(static_cast<int>(plan.tape_mode));
  for (const Node* guard : plan.guards()) text += guard->payload->summary() + guard->payload->details();
  return text;
}

bool has_size_variables(const Plan& plan) {
  return plan.code.sizes && std::ranges::any_of(plan.code.sizes->stages, [](const SizeStage& stage) {
           return !stage.sources.empty();
         });
}

void announce(const Plan& plan, const std::string& region, Monitor& monitor) {
  const auto launches = plan.launches();
  for (const auto& [launch, location] : launches) {
    if (launch->code) monitor.name_code(region, launch->label, *launch->code);
  }
  for (const Node* node : plan.graph->all_nodes()) {
    if (!kernels_of_loop(*node).empty())
      monitor.name_code(region, "loop at " + source_of(node->location), *node->payload_as<KernelLoop>().code);
    if (const NativeLoop* loop = NativeLoop::of(*node))
      announce(*loop, region, source_of(node->location), monitor);
  }
  if (!monitor.listens()) return;
  monitor.log("compile", {{"region", region},
                          {"version", plan.number},
                          {"outcome", plan.outcome()},
                          {"duration_us", plan.compile_time},
                          {"sizes", plan.kind != Plan::Kind::Specialized ? ""
                                    : has_size_variables(plan)           ? "varying"
                                                                         : "exact"},
                          {"kernels", launches.size()},
                          {"reason", plan.reason},
                          {"source", source_of(plan.obstacle)}});
  for (const Node* node : plan.declined()) {
    monitor.log("declined", {{"region", region},
                             {"version", plan.number},
                             {"operator", node->op->schema.name},
                             {"reason", node->payload_as<Declined>().reason},
                             {"source", source_of(node->location)}});
  }
}

}  // namespace

struct Executor::Job {
  CallSample call;
  Evidence evidence;
  bool may_wait;
  std::shared_ptr<std::atomic<uint64_t>> version_count;
  std::vector<std::unique_ptr<Plan>> retired{};  // To be freed along with the job.
};

/// Starts a compilation once enough runs are profiled. Returns the plan only if it was made on this thread.
const Plan* Executor::plan_if_hot(std::span<const Value> inputs, Context& context, uint64_t generation) {
  const uint64_t needed =
      std::min<uint64_t>(runs_needed_, context.waits_for_compiler ? most_awaited_runs : UINT64_MAX);
  if (is_compiling_ || (!profile_is_spent_ && runs_ < needed)) return nullptr;
  // While one thread compiles, the others go on interpreting.
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || is_compiling_ || generation != generation_) return nullptr;
  if (profile_is_spent_) {
    for (Record* record : records_) record->restart();
    runs_ = 0;
    profile_is_spent_ = false;
  }
  if (runs_ < needed) return nullptr;

  const Pool::Scope outlives_the_call(nullptr);
  const auto job = std::make_shared<Job>(Job{CallSample::of(inputs, context),
                                             {runs_, InputSignature::of(inputs, context), {}},
                                             !was_postponed_,
                                             context.versions});
  // Read the live plans before `callers_`. If this is then the only caller, no other holds a plan that is
  // missing from the list, and a later caller cannot find one, so those plans can be freed.
  if (const std::vector<const Plan*> live = live_plans(); callers_ == 1) {
    for (std::unique_ptr<Plan>& plan : plans_) {
      if (std::ranges::count(live, plan.get()) == 0) job->retired.push_back(std::move(plan));
    }
    std::erase(plans_, nullptr);
  }
  is_compiling_ = true;
  lock.unlock();
  if (toolchain_.options.in_background && !context.waits_for_compiler &&
      compiler_thread::submit(&toolchain_, [this, job] { run_job(*job); }))
    return nullptr;
  const Interruption::Scope may_take_long(&context.interruption);
  return run_job(*job);
}

const Plan* Executor::run_job(Job& job) {
  const Plan* published = nullptr;
  try {
    job.evidence.sites = sites_of(*graph_);
    std::unique_ptr<Plan> plan = compile(*graph_, job, std::nullopt);
    was_postponed_ = !plan;
    if (plan) {
      published = publish(std::move(plan), *job.version_count);
    } else {
      ++postponements_;
      runs_ = std::max<uint64_t>(runs_, 1) - 1;
    }
  } catch (...) {
    is_compiling_ = false;
    throw;
  }
  is_compiling_ = false;
  return published;
}

std::unique_ptr<Plan> Executor::compile(const Graph& graph, Job& job,
                                        std::optional<bool> has_varying_sizes) const {
  const Clock::time_point start = Clock::now();
  std::vector<std::shared_ptr<Executor>> regions;
  const auto make_region = [&](std::unique_ptr<Graph> region, uint64_t runs) {
    return regions.emplace_back(std::make_shared<Executor>(std::move(region), runs, toolchain_,
                                                           position_.inner("region", regions.size() + 1)));
  };
  const int64_t versions = std::ranges::count_if(versions_, [](const Plan* plan) { return plan != nullptr; });
  const std::vector<LocationPtr> unsteady = unsteady_sizes();
  std::unique_ptr<Plan> plan =
      make_plan({toolchain_, position_, graph, job.evidence.runs, job.call, make_region, versions,
                 job.may_wait, postponements_ < most_postponements, has_varying_sizes, unsteady});
  const Clock::time_point end = Clock::now();
  toolchain_.monitor.span("compile", "compile " + position_.name, start, end);
  if (!plan) return nullptr;
  if (plan->kind != Plan::Kind::Plain) plan->regions = std::move(regions);
  plan->compile_time = end - start;
  plan->evidence = std::move(job.evidence);
  return plan;
}

const Plan* Executor::publish(std::unique_ptr<Plan> plan, std::atomic<uint64_t>& version_count) {
  plan->number = generation_ + 1;
  announce(*plan, position_.name, toolchain_.monitor);
  if (plan->kind == Plan::Kind::Specialized) ++version_count;
  const std::lock_guard lock(mutex_);
  const Plan* made = plans_.emplace_back(std::move(plan)).get();
  profile_is_spent_ = true;
  runs_needed_ = toolchain_.options.profile_runs;
  for (const Plan* version : versions_) {
    if (version != nullptr && made->covers(*version))
      retire(*version, "a version for varying sizes covers it");
  }
  (made->is_guarded() ? *std::find(versions_.begin(), versions_.end(), nullptr) : last_resort_) = made;
  ++generation_;
  return made;
}

const Plan* Executor::plan_ahead(Evidence evidence, const CallSample& call, bool has_varying_sizes,
                                 Context& context) {
  const std::unique_ptr<Graph> graph = copy_graph(*graph_);
  std::vector<Observations> seen(profile_nodes_of(*graph).size());
  for (const auto& [index, observations] : evidence.sites) seen.at(index) = observations;
  separate_records(*graph, seen);
  Job job{call, std::move(evidence), true, context.versions};
  std::unique_ptr<Plan> plan = compile(*graph, job, has_varying_sizes);
  if (!plan || plan->kind == Plan::Kind::Plain) return nullptr;
  for (const Plan* other : live_plans()) {
    if (other->kind == plan->kind && assumptions_of(*other) == assumptions_of(*plan)) return nullptr;
  }
  return publish(std::move(plan), *context.versions);
}

/// A version may fail once at a place because its sample was unusual, but not two.
std::vector<LocationPtr> Executor::unsteady_sizes() const {
  const std::lock_guard lock(mutex_);
  std::vector<LocationPtr> places;
  std::ranges::copy_if(failed_sizes_, std::back_inserter(places), [&](const LocationPtr& place) {
    return std::ranges::count(failed_sizes_, place) > 1;
  });
  return places;
}

std::vector<const Plan*> Executor::live_plans() const {
  std::vector<const Plan*> plans(versions_.begin(), versions_.end());
  plans.push_back(last_resort_);
  std::erase(plans, nullptr);
  return plans;
}

bool Executor::has_plan() const { return !live_plans().empty(); }

void Executor::visit_plans(const std::function<void(const Plan&)>& visit) const {
  const std::lock_guard lock(mutex_);
  for (const Plan* plan : live_plans()) visit(*plan);
}

std::optional<Evidence> Executor::pending_evidence() const {
  const std::lock_guard lock(mutex_);
  if (profile_is_spent_ || runs_ == 0 || latest_call_.inputs.size() != graph_->parameters().size())
    return std::nullopt;
  return Evidence{runs_, latest_call_, sites_of(*graph_)};
}

std::string Executor::summary() const { return has_plan() ? "" : fmt::format("runs={}", runs_.load()); }

std::string Executor::details() const {
  std::string text;
  visit_plans([&](const Plan& plan) { text += (text.empty() ? "" : "# Its fallback:\n") + plan.text(); });
  return text;
}

}  // namespace rushlight::core
