#include "profiler/hot_loop.h"

#include "interpreter/liveness.h"
#include "passes/lower/scalar/lower_loop.h"
#include "passes/specialize/insert_profiling.h"
#include "profiler/compiler_thread.h"
#include "profiler/executor.h"
#include "runtime/ir/builder.h"

namespace rushlight::core {

TieredLoop::TieredLoop(const Block& body, const Toolchain& toolchain, Position position)
    : body_(body), toolchain_(toolchain), position_(std::move(position)) {}

TieredLoop::~TieredLoop() = default;

bool TieredLoop::is_hot() {
  if (trips_.load(std::memory_order_relaxed) >= toolchain_.options.hot_loop_trips) return true;
  trips_.fetch_add(1, std::memory_order_relaxed);
  return false;
}

const NativeLoop* TieredLoop::as_native(Context& context) {
  if (trips_.load(std::memory_order_relaxed) < toolchain_.options.hot_loop_trips) return nullptr;
  if (!has_tried_native_ && !has_tried_native_.exchange(true)) start_native(context);
  return native();
}

void TieredLoop::start_native(const Context& context) {
  const Pool::Scope outlives_the_call(nullptr);
  if (toolchain_.scalar_generator) native_ = scalar::lower_loop(*body_.owner());
  if (!native_) return;
  published_native_ = native_.get();
  // The job may outlast this loop, but not the toolchain.
  const auto job = [native = native_, &toolchain = toolchain_, region = position_.name,
                    source = source_of(body_.owner()->location)] {
    native->compile(*toolchain.scalar_generator);
    announce(*native, region, source, toolchain.monitor);
  };
  const bool may_go_on = toolchain_.options.in_background && !context.waits_for_compiler;
  if (!may_go_on || !compiler_thread::submit(&toolchain_, job)) job();
}

void announce(const NativeLoop& loop, const std::string& region, const std::string& source,
              Monitor& monitor) {
  if (loop.code() == nullptr) return;
  monitor.name_code(region, "loop at " + source, *loop.code());
  monitor.log("native_loop", {{"region", region}, {"source", source}});
}

std::unique_ptr<Graph> TieredLoop::body_as_graph() const {
  auto graph = std::make_unique<Graph>();
  Builder builder(*graph);
  Vars arguments;
  for (const Var* parameter : body_.parameters())
    arguments.push_back(graph->add_parameter(parameter->type, parameter->name));
  VarMap outside;
  for (const Var* var : free_variables_of(body_)) {
    Var*& inside = outside[var];
    inside = var->constant() != nullptr ? builder.constant(*var->constant(), var->type)
                                        : graph->add_parameter(var->type, var->name);
    if (var->node() != nullptr && is_profile(*var->node()))
      inside = profile_value(inside, graph->end(), var->node()->payload).output();
  }
  graph->end().set_inputs(builder.copy_body(body_, arguments, outside));
  return graph;
}

void TieredLoop::call(std::span<Value> inputs, std::span<Value> outputs, Context& context) {
  if (published_.load() == nullptr) {
    const std::lock_guard lock(mutex_);
    if (!executor_) {
      const Pool::Scope outlives_the_call(nullptr);
      executor_ =
          std::make_unique<Executor>(body_as_graph(), runs_of(body_).value_or(0), toolchain_, position_);
      published_ = executor_.get();
      toolchain_.monitor.log("hot_loop",
                             {{"region", position_.name}, {"source", source_of(body_.owner()->location)}});
    }
  }
  published_.load()->call(inputs, outputs, context);
}

std::string TieredLoop::summary() const {
  if (native() != nullptr && native()->code() != nullptr) return native()->summary();
  return executor() != nullptr ? "hot=1" : "";
}

}  // namespace rushlight::core
