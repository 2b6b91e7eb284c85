#include "profiler/engine.h"

#include <map>

#include "autograd/tape.h"
#include "autograd/walk.h"
#include "interpreter/interpret.h"
#include "interpreter/native_loop.h"
#include "profiler/backward_graphs.h"
#include "profiler/compiler_thread.h"
#include "profiler/hot_loop.h"
#include "profiler/saved/transfer.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/gradient_queries.h"
#include "runtime/ir/text/printer.h"
#include "runtime/support/stack.h"

namespace rushlight::core {
namespace {

/// An executor of the function that is made when it is first needed. Only one with a `purpose` records for
/// the host.
class LazyExecutor {
 public:
  LazyExecutor(const Function& function, const Toolchain& toolchain, std::string_view purpose,
               bool is_looked_into = false)
      : position{function.schema().name + std::string(purpose), 0, !purpose.empty(), {is_looked_into}},
        function_(function),
        toolchain_(toolchain) {}

  bool exists() const { return published_.load(std::memory_order_acquire) != nullptr; }

  Executor& get() const {
    if (Executor* ready = published_.load(std::memory_order_acquire)) return *ready;
    const std::lock_guard lock(mutex_);
    if (!executor_) {
      const Pool::Scope outlives_the_call(nullptr);
      GradientQueries queries = gradient_queries_of(function_);
      queries.looks_inside |= position.queries.looks_inside;
      executor_ = Executor::start(copy_graph(function_.graph()), toolchain_,
                                  {position.name, 0, position.tape_escapes, queries});
      published_.store(executor_.get(), std::memory_order_release);
    }
    return *executor_;
  }

  const Position position;

 private:
  const Function& function_;
  const Toolchain& toolchain_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Executor> executor_;
  mutable std::atomic<Executor*> published_{nullptr};
};

template <class Work>
auto counted_as_a_call(Counters& counters, const Work& work) {
  ++counters.calls;
  const uint64_t runs_before = counters.specialized_runs;
  const uint64_t interpreted_before = counters.interpreted_ops;
  auto result = work();
  if (counters.specialized_runs != runs_before) {
    ++counters.optimized_calls;
    if (counters.interpreted_ops == interpreted_before) ++counters.compiled_calls;
  }
  return result;
}

void visit_tree(const Executor& executor, const std::function<void(const Executor&)>& visit) {
  visit(executor);
  std::vector<std::shared_ptr<Executor>> regions;
  executor.visit_plans(
      [&](const Plan& plan) { regions.insert(regions.end(), plan.regions.begin(), plan.regions.end()); });
  for (const auto& region : regions) visit_tree(*region, visit);
  for (const TieredLoop* loop : executor.loops()) {
    if (loop->executor() != nullptr) visit_tree(*loop->executor(), visit);
  }
}

class TieredMethod final : public Method {
 public:
  TieredMethod(const Function& function, const Toolchain& toolchain)
      : function_(function),
        toolchain_(toolchain),
        options_(toolchain.options),
        plain_(function, toolchain, ""),
        recording_(function, toolchain, " for vjp"),
        recording_in_full_(function, toolchain, " for second derivatives", true),
        backward_(toolchain, function.schema().name) {}

  Value call(std::span<Value> arguments, Context& context) override {
    if (!toolchain_.monitor.traces()) return dispatch(arguments, context);
    const Clock::time_point start = Clock::now();
    Value result = dispatch(arguments, context);
    toolchain_.monitor.span("call", function_.schema().name, start, Clock::now());
    return result;
  }

  void get_ready(const Value& root) override try {
    needs_tape(root);
    compile_callees(options_.optimize ? plain_.get().profiled_graph() : function_.graph());
  } catch (const Error&) {           // NOLINT(bugprone-empty-catch): a call will raise it again.
  } catch (const StackExhausted&) {  // NOLINT(bugprone-empty-catch): the calling thread may have more.
  }

  bool needs_tape(const Value& root) override {
    if (needs_tape_.load(std::memory_order_relaxed) == Answer::Unknown) {
      const Pool::Scope outlives_the_call(nullptr);
      needs_tape_ = takes_gradients(function_, root) ? Answer::Yes : Answer::No;
    }
    return needs_tape_.load(std::memory_order_relaxed) == Answer::Yes;
  }

  void with_tape(Context& context, History* lasting, const std::function<void(Tape&)>& work) override {
    CallRunner runner(backward_, context);
    Tape tape(context, runner, options_.lowmem_dropout, lasting);
    work(tape);
  }

  Values pull_back(const BackwardRequest& request, Context& context) override {
    CallRunner runner(backward_, context);
    const Setting kernels(context.kernels, toolchain_.kernels.get());
    return counted_as_a_call(context.counters, [&] { return walk_back(request, context, runner); });
  }

  Value pull_back(const Function& walk, std::span<Value> arguments, Context& context) override {
    const Setting kernels(context.kernels, toolchain_.kernels.get());
    return counted_as_a_call(context.counters, [&] { return interpret(walk, arguments, context); });
  }

  std::string graph_text(std::string_view stage) const override {
    const std::string& name = function_.schema().name;
    if (stage == "source") return to_string(function_.graph());
    if (stage == "backward") {
      if (std::optional<std::string> text = backward_.latest_text()) return std::move(*text);
      fail("{} has no backward graph yet; one is made when gradients are first taken", name);
    }
    if (stage != "profiled" && stage != "optimized" && stage != "assembly")
      fail("there is no stage '{}'; the stages are source, profiled, optimized, backward and assembly",
           stage);
    if (!options_.optimize)
      fail("the interpreter tier has no {} graph; load the model with the tier 'auto'", stage);
    const Executor& executor = (recording_.exists() && !plain_.exists() ? recording_ : plain_).get();
    if (stage == "profiled") return to_string(executor.profiled_graph());
    if (!executor.has_plan())
      fail("{} is not optimized yet; that happens in the call after {} profiled ones", name,
           options_.profile_runs);
    return stage == "optimized" ? executor.details() : assembly();
  }

  void visit_executors(const std::function<void(const Executor&)>& visit) const override {
    for (const LazyExecutor* executor : {&plain_, &recording_, &recording_in_full_}) {
      if (executor->exists()) visit_tree(executor->get(), visit);
    }
    for (const Executor* executor : backward_.executors()) visit_tree(*executor, visit);
  }

  void save(SavedProfile& profile, const StatePaths& paths) const override {
    for (const LazyExecutor* executor : {&plain_, &recording_, &recording_in_full_}) {
      SavedVersions versions = executor->exists() ? save_versions(executor->get(), paths) : SavedVersions();
      if (!versions.empty()) profile.methods[executor->position.name] = std::move(versions);
    }
  }

  void restore(const SavedProfile& profile, const ProfileTarget& target) override {
    for (const LazyExecutor* executor : {&plain_, &recording_, &recording_in_full_}) {
      const auto found = profile.methods.find(executor->position.name);
      if (found == profile.methods.end() || !options_.optimize) continue;
      needs_tape(target.root);
      restore_versions(executor->get(), found->second, target);
    }
  }

 private:
  enum class Answer : uint8_t { Unknown, No, Yes };

  std::string assembly() const {
    std::string text;
    visit_executors([&](const Executor& executor) {
      executor.visit_plans([&](const Plan& plan) {
        for (const auto& [launch, location] : plan.launches()) {
          if (!launch->code) continue;
          text += fmt::format("# {}, version {}: {}\n{}\n", executor.position().name, plan.number,
                              launch->label, toolchain_.backend->listing(launch->kernel));
        }
        for (const Replay* work : plan.replays()) {
          text += fmt::format("# {}, version {}\n{}\n", executor.position().name, plan.number,
                              toolchain_.backend->replay_listing(*work));
        }
        for (const Node* node : plan.graph->all_nodes()) {
          const NativeLoop* loop = NativeLoop::of(*node);
          const std::vector<const Kernel*> kernels = kernels_of_loop(*node);
          if (loop == nullptr && kernels.empty()) continue;
          text += fmt::format("# {}, version {}: loop at {}\n{}\n", executor.position().name, plan.number,
                              source_of(node->location),
                              loop != nullptr ? toolchain_.scalar_generator->listing(loop->program)
                                              : toolchain_.backend->loop_listing(kernels));
        }
      });
    });
    return text;
  }

  Value dispatch(std::span<Value> arguments, Context& context) {
    if (const Tape* tape = context.tape) {
      const LazyExecutor& recording = tape->is_looked_into ? recording_in_full_ : recording_;
      return run_on_tape(tape->escapes ? recording : plain_, arguments, context);
    }
    if (!needs_tape(arguments[0])) return run(plain_, arguments, context);
    CallRunner runner(backward_, context);
    const Tape tape(context, runner, options_.lowmem_dropout);
    return run_on_tape(plain_, arguments, context);
  }

  Value run_on_tape(const LazyExecutor& executor, std::span<Value> arguments, Context& context) {
    const Value module = arguments[0];
    Tape& tape = *context.tape;
    Value result;
    try {
      result = run(executor, arguments, context);
    } catch (const Error&) {
      tape.kept = tape.history.mark_kept(module, tape.first_order);
      throw;
    }
    tape.kept = tape.history.mark_kept(module, tape.first_order);
    return result;
  }

  Value run(const LazyExecutor& executor, std::span<Value> arguments, Context& context) {
    return counted_as_a_call(context.counters, [&] {
      if (!options_.optimize) return interpret(function_, arguments, context);
      Value result;
      executor.get().call(arguments, {&result, 1}, context);
      return result;
    });
  }

  const Function& function_;
  const Toolchain& toolchain_;
  const EngineOptions& options_;
  LazyExecutor plain_;
  LazyExecutor recording_;
  LazyExecutor recording_in_full_;
  BackwardGraphs backward_;
  std::atomic<Answer> needs_tape_{Answer::Unknown};
};

}  // namespace

struct Engine::Impl {
  explicit Impl(EngineOptions options) : toolchain(std::move(options)) {}

  Toolchain toolchain;
  std::mutex mutex;
  std::map<const Function*, TieredMethod> methods;
};

Engine::Engine(EngineOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {}

Engine::~Engine() {
  if (toolchain().options.in_background) compiler_thread::cancel(&toolchain());
}

const Toolchain& Engine::toolchain() const { return impl_->toolchain; }

void Engine::wait_for_compiler() const {
  if (toolchain().options.in_background) compiler_thread::wait_for(&toolchain());
}

Method& Engine::method(const Function& function) {
  const std::lock_guard lock(impl_->mutex);
  return impl_->methods.try_emplace(&function, function, impl_->toolchain).first->second;
}

}  // namespace rushlight::core
