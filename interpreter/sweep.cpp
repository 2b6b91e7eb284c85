#include <algorithm>

#include "interpreter/specialized.h"
#include "runtime/kernel/kernel_watch.h"
#include "runtime/support/workers.h"

namespace rushlight::core {
namespace {

using Duration = KernelClock::Time::duration;

/// A stage with the addresses of its first slice.
struct BoundStage {
  const SweepStage* stage;
  LaunchArguments first;
  Duration time;  // On the first thread.
};

/// A thread's own copy of a stage's parameters, for a slice of this many cells.
int64_t* parameters_for(const SweepStage& stage, int64_t length, int thread, int64_t* table) {
  int64_t* own = table + stage.own_parameters + thread * stage.room_per_thread();
  std::copy_n(table + stage.site.operands.back().index, stage.parameter_count, own);
  for (const size_t position : stage.per_slice) own[position] *= length;
  return own;
}

}  // namespace

void SpecializedSteps::prepare_writes(std::span<const SweepStage> stages) const {
  for (const SweepStage& stage : stages) {
    for (const Operand& operand : stage.site.operands) {
      if (operand.kind == Operand::Kind::WrittenTensor) registers[operand.index].tensor().edit();
    }
  }
}

bool SpecializedSteps::sweep(const Op& op) const {
  const Sweep& sweep = code.sweeps[op.x];
  prepare_writes(sweep.stages);
  BoundStage storage[most_sweep_stages];
  const std::span<BoundStage> stages(storage, sweep.stages.size());
  for (size_t index = 0; index < stages.size(); ++index) {
    stages[index].stage = &sweep.stages[index];
    stages[index].time = {};
    find_arguments(sweep.stages[index].site, stages[index].first);
  }
  context.counters.kernel_launches += stages.size();

  const SweepShape& shape = *sweep.shape;
  int64_t* const sizes = table();
  const int64_t cells = sweep.cells.in(sizes);
  const int64_t slices = (cells + shape.cells_per_slice - 1) / shape.cells_per_slice;
  std::atomic<bool> has_failed = false;
  KernelWatch watch(sweep.stops != Stops::Never ? &context.interruption : nullptr);
  const auto run_slice = [&](int thread, int64_t slice) {
    const KernelWatch::Scope watched(watch, thread == 0);
    if (watched.should_stop(sweep.iterations)) return;
    const bool is_timed = supervision.clock != nullptr && thread == 0;
    for (auto& [stage, first, time] : stages) {
      if (has_failed.load(std::memory_order_relaxed)) return;
      void* addresses[most_launch_operands];
      for (size_t buffer = 0; buffer < stage->steps.size(); ++buffer) {
        const auto& [bytes, is_per_thread] = stage->steps[buffer];
        addresses[buffer] =
            moved_by(first.addresses[buffer], bytes.in(sizes) * (is_per_thread ? thread : slice));
      }
      if (!stage->per_slice.empty()) {
        const int64_t length = std::min(shape.cells_per_slice, cells - slice * shape.cells_per_slice);
        addresses[stage->steps.size() - 1] = parameters_for(*stage, length, thread, sizes);
      }
      const KernelClock::Time start = is_timed ? std::chrono::steady_clock::now() : KernelClock::Time();
      if (!stage->site.entry(addresses)) has_failed = true;
      if (is_timed) time += std::chrono::steady_clock::now() - start;
    }
  };
  KernelClock::Time time =
      supervision.clock != nullptr ? std::chrono::steady_clock::now() : KernelClock::Time();
  if (shape.threads == 1 || slices < 2 || cells < shape.fewest_shared_cells) {
    for (int64_t slice = 0; slice < slices; ++slice) run_slice(0, slice);
  } else {
    if (!context.workers || !context.workers->are_alive())
      context.workers = std::make_shared<Workers>(shape.threads);
    const auto poll = [&] { KernelWatch::Scope(watch, true).should_stop(KernelWatch::interval); };
    context.workers->share(slices, std::cref(run_slice), std::cref(poll));
  }
  watch.rethrow();
  // The stages ran interleaved, but are reported as if they had run one after another.
  for (size_t index = 0; supervision.clock != nullptr && index < stages.size(); ++index) {
    const KernelClock::Time start = std::exchange(time, time + stages[index].time);
    supervision.clock->count(*stages[index].stage->node, start, time);
  }
  return !has_failed;
}

}  // namespace rushlight::core
