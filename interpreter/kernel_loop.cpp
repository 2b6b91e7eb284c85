#include <algorithm>

#include "interpreter/specialized.h"

namespace rushlight::core {
namespace {

/// The operands of all a loop's launches, one launch after another.
struct LoopArguments {
  void* addresses[KernelLoop::most_operands];
  int64_t steps[KernelLoop::most_operands];
  uint64_t numbers[KernelLoop::most_operands];
  size_t count = 0;
};

/// Takes the trips launch by launch, so that each can be timed.
bool take_timed_trips(std::span<const SweepStage> stages, LoopArguments& arguments, int64_t trips,
                      KernelClock& clock, Interruption& interruption) {
  std::vector<KernelClock::Time::duration> times(stages.size());
  KernelClock::Time time = std::chrono::steady_clock::now();
  for (int64_t trip = 0; trip < trips; ++trip) {
    interruption.poll(Interruption::Large);
    void** addresses = arguments.addresses;
    for (size_t index = 0; index < stages.size(); addresses += stages[index++].steps.size()) {
      const KernelClock::Time start = std::chrono::steady_clock::now();
      if (!stages[index].site.entry(addresses)) return false;
      times[index] += std::chrono::steady_clock::now() - start;
    }
    for (size_t index = 0; index < arguments.count; ++index)
      arguments.addresses[index] = moved_by(arguments.addresses[index], arguments.steps[index]);
  }
  for (size_t index = 0; index < stages.size(); ++index) {
    const KernelClock::Time start = std::exchange(time, time + times[index]);
    clock.count(*stages[index].node, start, time);
  }
  return true;
}

}  // namespace

bool SpecializedSteps::kernel_loop(const Op& op, int64_t trips) const {
  const std::vector<SweepStage>& stages = code.kernel_loops[op.x];
  prepare_writes(stages);
  LoopArguments all;
  for (const SweepStage& stage : stages) {
    LaunchArguments own;
    find_arguments(stage.site, own);
    for (size_t index = 0; index < stage.steps.size(); ++index, ++all.count) {
      const bool is_number = own.addresses[index] == &own.numbers[index];
      if (is_number) all.numbers[all.count] = own.numbers[index];
      all.addresses[all.count] = is_number ? &all.numbers[all.count] : own.addresses[index];
      all.steps[all.count] = stage.steps[index].bytes.in(table());
    }
  }
  ++context.counters.kernel_launches;
  if (supervision.clock != nullptr)
    return take_timed_trips(stages, all, trips, *supervision.clock, context.interruption);
  const auto& loop = static_cast<const KernelLoop&>(*op.node->payload);
  for (; trips > 0; trips -= loop.chunk_trips) {
    context.interruption.poll_after(loop.chunk_iterations);
    int64_t chunk = std::min(trips, loop.chunk_trips);
    void* const buffers[] = {static_cast<void*>(all.addresses), all.steps, &chunk};
    if (!loop.code->entry(buffers)) return false;
  }
  return true;
}

}  // namespace rushlight::core
