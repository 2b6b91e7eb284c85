#include "api/instance/dry_run.h"

#include "autograd/tape.h"
#include "profiler/saved/state_paths.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

/// A limit for models that behave differently in every call, and so never stop compiling.
constexpr int most_calls = 48;

class DryRun {
 public:
  DryRun(Method& method, std::span<const Value> arguments, const Epoch& epoch, Context& context)
      : method_(method),
        arguments_(make_tuple_value({arguments.begin(), arguments.end()})),
        epoch_(epoch),
        context_(context) {}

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

 private:
  bool call_is_quiet() {
    const auto epoch = std::make_shared<Epoch>(epoch_);
    Values copies = clone_state(arguments_, epoch_, epoch).tuple().items();
    if (state_.is_none()) {
      state_ = copies[0];
      state_epoch_ = epoch;
    }
    copies[0] = state_;
    const uint64_t profiled_runs = context_.counters.profiled_runs;
    method_.call(span_of(copies), context_);
    if (state_epoch_->number() == epoch_.number()) return context_.counters.profiled_runs == profiled_runs;
    // What the call has written must stop being a constant in the module too, or no version would fit both.
    StatePaths(children_of(arguments_)[0]).thaw(StatePaths(std::exchange(state_, {})).thaws());
    return false;
  }

  Method& method_;
  const Value arguments_;
  const Epoch& epoch_;
  Context& context_;
  Value state_;
  std::shared_ptr<Epoch> state_epoch_;
};

}  // namespace

void dry_run(Method& method, std::span<const Value> arguments, const Epoch& epoch, Context& context) {
  const Setting counters(context.counters, context.counters);
  const Setting generator(context.generator, context.generator);
  const Setting waits(context.waits_for_compiler, true);
  DryRun run(method, arguments, epoch, context);
  run.settle(true);
  run.settle(false);
}

}  // namespace rushlight::core
