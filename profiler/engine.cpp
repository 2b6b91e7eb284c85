#include "profiler/engine.h"

#include <map>

#include "cpu/backend.h"
#include "cuda/backend.h"
#include "interpreter/interpret.h"
#include "profiler/backward_graphs.h"
#include "profiler/pipeline.h"
#include "runtime/grad/mentions.h"
#include "runtime/grad/tape.h"
#include "runtime/grad/walk.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/printer.h"

namespace rushlight::core {
namespace {

constexpr int most_versions = 64;

/// An executor of the function that is made when it is first needed.
class LazyExecutor {
 public:
  LazyExecutor(const Function& function, const Toolchain& toolchain, bool hands_on)
      : function_(function), toolchain_(toolchain), hands_on_(hands_on) {}

  bool exists() const { return published_.load(std::memory_order_acquire) != nullptr; }

  Executor& get() const {
    if (Executor* ready = published_.load(std::memory_order_acquire)) return *ready;
    const std::lock_guard lock(mutex_);
    if (!executor_) {
      const Pool::Scope outlives_the_call(nullptr);
      executor_ = Executor::start(copy_graph(function_.graph()), toolchain_, hands_on_);
      published_.store(executor_.get(), std::memory_order_release);
    }
    return *executor_;
  }

 private:
  const Function& function_;
  const Toolchain& toolchain_;
  bool hands_on_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Executor> executor_;
  mutable std::atomic<Executor*> published_{nullptr};
};

template <class Work>
auto counted_as_a_call(Counters& counters, const Work& work) {
  ++counters.calls;
  const uint64_t runs_before = counters.specialized_runs;
  auto result = work();
  if (counters.specialized_runs != runs_before) ++counters.optimized_calls;
  return result;
}

class TieredMethod final : public Method {
 public:
  TieredMethod(const Function& function, const Toolchain& toolchain)
      : function_(function),
        options_(toolchain.options),
        plain_(function, toolchain, false),
        recording_(function, toolchain, true),
        backward_(toolchain) {}

  Value call(std::span<Value> arguments, Context& context) override {
    if (context.tape != nullptr) return run(recording_, arguments, context);
    if (!needs_tape(arguments[0])) return run(plain_, arguments, context);
    CallRunner runner(backward_, context);
    const Tape tape(context, runner, options_.lowmem_dropout);
    return run(plain_, arguments, context);
  }

  void with_tape(Context& context, const std::function<void(Tape&)>& work) override {
    CallRunner runner(backward_, context);
    Tape tape(context, runner, options_.lowmem_dropout);
    work(tape);
  }

  Values pull_back(const BackwardRequest& request, Context& context) override {
    CallRunner runner(backward_, context);
    return counted_as_a_call(context.counters, [&] { return walk_back(request, context, runner); });
  }

  std::string graph_text(std::string_view stage) const override {
    const std::string& name = function_.schema().name;
    if (stage == "source") return to_string(function_.graph());
    if (stage == "backward") {
      if (std::optional<std::string> text = backward_.latest_text()) return std::move(*text);
      fail("{} has no backward graph yet; one is made when gradients are first taken", name);
    }
    if (stage != "profiled" && stage != "optimized")
      fail("there is no stage '{}'; the stages are source, profiled, optimized and backward", stage);
    if (!options_.optimize)
      fail("the interpreter tier has no {} graph; load the model with the tier 'auto'", stage);
    const Executor& executor = (recording_.exists() && !plain_.exists() ? recording_ : plain_).get();
    if (stage == "profiled") return to_string(executor.profiled_graph());
    if (!executor.has_plan())
      fail("{} is not optimized yet; that happens in the call after {} profiled ones", name,
           options_.profile_runs);
    return executor.details();
  }

 private:
  enum class Answer : uint8_t { Unknown, No, Yes };

  bool needs_tape(const Value& root) {
    if (needs_tape_.load(std::memory_order_relaxed) == Answer::Unknown) {
      const Pool::Scope outlives_the_call(nullptr);
      needs_tape_ = takes_gradients(function_, root) ? Answer::Yes : Answer::No;
    }
    return needs_tape_.load(std::memory_order_relaxed) == Answer::Yes;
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
  const EngineOptions& options_;
  LazyExecutor plain_;
  LazyExecutor recording_;
  BackwardGraphs backward_;
  std::atomic<Answer> needs_tape_{Answer::Unknown};
};

}  // namespace

struct Engine::Impl {
  Toolchain toolchain;
  std::mutex mutex;
  std::map<const Function*, TieredMethod> methods;
};

Engine::Engine(EngineOptions options) : impl_(std::make_unique<Impl>()) {
  if (options.profile_runs < 0) fail("profile_runs must not be negative, but it is {}", options.profile_runs);
  if (options.max_versions < 1 || options.max_versions > most_versions) {
    fail("max_versions must be between 1 and {}, but it is {}", most_versions, options.max_versions);
  }
  for (const std::string& name : options.disable_passes) check_optional_pass(name);
  Toolchain& toolchain = impl_->toolchain;
  toolchain.backend = options.gpu ? make_cuda_backend(*options.gpu) : make_cpu_backend(options.isa);
  if (toolchain.backend) toolchain.backend->declines_draws = options.fallback_random;
  if (options.guard_failure_rate > 0)
    toolchain.sabotage = std::make_unique<Sabotage>(options.guard_failure_rate);
  toolchain.options = std::move(options);
}

Engine::~Engine() = default;

Method& Engine::method(const Function& function) {
  const std::lock_guard lock(impl_->mutex);
  return impl_->methods.try_emplace(&function, function, impl_->toolchain).first->second;
}

}  // namespace rushlight::core
