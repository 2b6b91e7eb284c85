#include "profiler/engine.h"

#include <map>

#include "cpu/backend.h"
#include "cuda/backend.h"
#include "interpreter/interpret.h"
#include "passes/inline_calls.h"
#include "passes/insert_profiling.h"
#include "profiler/executor.h"
#include "profiler/pipeline.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/printer.h"

namespace rushlight::core {
namespace {

constexpr int most_versions = 64;

class TieredMethod final : public Method {
 public:
  TieredMethod(const Function& function, const Toolchain& toolchain)
      : function_(function), toolchain_(toolchain) {}

  Value call(std::span<Value> arguments, Context& context) override {
    Counters& counters = context.counters;
    ++counters.calls;
    if (!toolchain_.options.optimize) return interpret(function_, arguments, context);
    const uint64_t runs_before = counters.specialized_runs;
    Value result;
    executor().call(arguments, {&result, 1}, context);
    if (counters.specialized_runs != runs_before) ++counters.optimized_calls;
    return result;
  }

  std::string graph_text(std::string_view stage) const override {
    if (stage == "source") return to_string(function_.graph());
    if (stage != "profiled" && stage != "optimized")
      fail("there is no stage '{}'; the stages are source, profiled and optimized", stage);
    if (!toolchain_.options.optimize)
      fail("the interpreter tier has no {} graph; load the model with the tier 'auto'", stage);
    if (stage == "profiled") return to_string(executor().profiled_graph());
    if (!executor().has_plan()) {
      fail("{} is not optimized yet; that happens in the call after {} profiled ones",
           function_.schema().name, toolchain_.options.profile_runs);
    }
    return executor().details();
  }

 private:
  Executor& executor() const {
    if (Executor* ready = published_.load(std::memory_order_acquire)) return *ready;
    const std::lock_guard lock(mutex_);
    if (!executor_) {
      const Pool::Scope outlives_the_call(nullptr);
      std::unique_ptr<Graph> graph = copy_graph(function_.graph());
      inline_calls(*graph);
      insert_profiling(*graph);
      executor_ = std::make_unique<Executor>(std::move(graph), 0, toolchain_, Executor::Position{});
      published_.store(executor_.get(), std::memory_order_release);
    }
    return *executor_;
  }

  const Function& function_;
  const Toolchain& toolchain_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Executor> executor_;
  mutable std::atomic<Executor*> published_{nullptr};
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
