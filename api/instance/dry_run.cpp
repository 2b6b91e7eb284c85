#include "api/instance/dry_run.h"

#include "autograd/tape.h"
#include "profiler/executor.h"
#include "profiler/saved/state_paths.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

/// A limit for models that behave differently in every call, and so never stop compiling.
constexpr int most_calls = 48;
/// Timing ends at whichever of these comes first.
constexpr int most_timed_calls = 100;
constexpr std::chrono::milliseconds longest_timing{200};

class DryRun {
 public:
  DryRun(Method& method, std::span<const Value> arguments, const Epoch& epoch, Context& context)
      : method_(method),
        arguments_(make_tuple_value({arguments.begin(), arguments.end()})),
        epoch_(epoch),
        context_(context),
        counters_(context.counters, context.counters),
        generator_(context.generator, context.generator),
        waits_(context.waits_for_compiler, true) {}

  void settle() {
    settle(true);
    settle(false);
  }

  /// One call from the module's own state.
  CallOutcome measure() {
    state_ = {};
    const Counters before = context_.counters;
    call_is_quiet();
    const Counters& after = context_.counters;
    return {.is_optimized = after.optimized_calls != before.optimized_calls,
            .kernel_launches = after.kernel_launches - before.kernel_launches,
            .interpreted_ops = after.interpreted_ops - before.interpreted_ops,
            .time = latest_time_};
  }

 private:
  /// Repeats the call until it needs no more compiling. If `carries_state` is set, each call starts from the
  /// state that the last one left, and otherwise from the module's own state.
  void settle(bool carries_state) {
    state_ = {};
    int quiet_calls = 0;
    for (int call = 0; call < most_calls && quiet_calls < (carries_state ? 2 : 1); ++call) {
      if (!carries_state) state_ = {};
      const bool is_on_own_state = state_.is_none();
      try {
        quiet_calls = call_is_quiet() ? quiet_calls + 1 : 0;
      } catch (const Error&) {
        if (is_on_own_state) throw;
        return;  // A cache has filled up, say. The host may never make that many calls.
      }
    }
  }

  bool call_is_quiet() {
    const auto epoch = std::make_shared<Epoch>(epoch_);
    Values copies = clone_state(arguments_, epoch_, epoch).tuple().items();
    if (state_.is_none()) {
      state_ = copies[0];
      state_epoch_ = epoch;
    }
    copies[0] = state_;
    const uint64_t profiled_runs = context_.counters.profiled_runs;
    const Clock::time_point start = Clock::now();
    method_.call(span_of(copies), context_);
    latest_time_ = Clock::now() - start;
    if (state_epoch_->number() == epoch_.number()) return context_.counters.profiled_runs == profiled_runs;
    // What the call has written must stop being a constant in the module too, or no version would fit both.
    StatePaths(children_of(arguments_)[0]).thaw(StatePaths(std::exchange(state_, {})).thaws());
    return false;
  }

  Method& method_;
  const Value arguments_;
  const Epoch& epoch_;
  Context& context_;
  const Setting<Counters> counters_;
  const Setting<Generator> generator_;
  const Setting<bool> waits_;
  Value state_;
  std::shared_ptr<Epoch> state_epoch_;
  Clock::duration latest_time_{};
};

void forget_kernel_times(const Method& method) {
  method.visit_executors([](const Executor& executor) {
    executor.visit_plans([](const Plan& plan) {
      for (const auto& [launch, location] : plan.launches()) launch->runs = launch->nanoseconds = 0;
    });
  });
}

}  // namespace

void dry_run(Method& method, std::span<const Value> arguments, const Epoch& epoch, Context& context) {
  DryRun(method, arguments, epoch, context).settle();
  context.pool.lend_larger_blocks();
}

CallOutcome timed_dry_run(Method& method, std::span<const Value> arguments, const Epoch& epoch,
                          Context& context, Monitor& monitor) {
  DryRun run(method, arguments, epoch, context);
  run.settle();
  forget_kernel_times(method);
  const Monitor::Timing timing(monitor);
  const Clock::time_point end = Clock::now() + longest_timing;
  CallOutcome outcome = run.measure();
  for (int call = 1; call < most_timed_calls && Clock::now() < end; ++call) outcome = run.measure();
  return outcome;
}

}  // namespace rushlight::core
