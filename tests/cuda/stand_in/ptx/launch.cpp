#include "tests/cuda/stand_in/ptx/launch.h"

#include <algorithm>
#include <span>

#include "tests/cuda/stand_in/ptx/flow.h"
#include "tests/cuda/stand_in/ptx/machine.h"
#include "tests/cuda/stand_in/ptx/matrix_product.h"
#include "tests/cuda/stand_in/refusal.h"

namespace stand_in::ptx {
namespace {

/// Kept from launch to launch, which saves allocating and clearing it.
struct Scratch {
  std::vector<uint64_t> frames;
  std::byte shared[max_shared_bytes];
  RaceDetector races;
};

struct Thread {
  Frame frame;
  /// The barrier or shuffle that it waits at, or else its next instruction. Null once it has ended.
  const Instruction* at;
  bool is_waiting;

  bool is_shuffling() const { return is_waiting && at->mode != barrier; }
  uint64_t& operand(ShuffleOperand place) const { return frame[at->operands[place]]; }
  uint32_t members() const { return at->mode == matrix_product ? ~0u : operand(shuffle_members); }
  void pass() {
    is_waiting = false;
    ++at;
  }
};

/// Steps `index` to the one before it in `extent`. From the first it wraps to the last and returns false.
bool step_back(Extent& index, const Extent& extent) {
  for (size_t axis = 0; axis < index.size(); ++axis) {
    if (index[axis]-- > 0) return true;
    index[axis] = extent[axis] - 1;
  }
  return false;
}

Extent last_in(const Extent& extent) { return {extent[0] - 1, extent[1] - 1, extent[2] - 1}; }

void set(Frame frame, FixedSlot special, const Extent& value) {
  for (size_t axis = 0; axis < value.size(); ++axis) frame[special + axis] = value[axis];
}

std::string describe(Frame frame, FixedSlot special) {
  return "(" + std::to_string(frame[special]) + ", " + std::to_string(frame[special + 1]) + ", " +
         std::to_string(frame[special + 2]) + ")";
}

/// The lane that a shuffle reads, or -1 if that is out of range.
int source_lane(const Thread& thread, int lane) {
  const int given = thread.operand(shuffle_lane) & 31;
  const int segment_mask = thread.operand(shuffle_clamp) >> 8 & 31;
  const int first = lane & segment_mask;
  const int bound = first | (thread.operand(shuffle_clamp) & 31 & ~segment_mask);
  const auto bounded = [&](int source) { return source <= bound ? source : -1; };
  switch (thread.at->mode) {
    case shuffle_up: return lane - given >= bound ? lane - given : -1;
    case shuffle_down: return bounded(lane + given);
    case shuffle_butterfly: return bounded(lane ^ given);
    default: return bounded(first | (given & ~segment_mask));
  }
}

class Launcher {
 public:
  Launcher(Launch& launch, const AddressSpace& memory, CUcontext context, Scratch& scratch)
      : launch_(launch),
        kernel_(*launch.kernel),
        windows_(kernel_.site_count),
        threads_(kernel_.synchronizes ? volume(launch.block) : 1),
        machine_{kernel_,        memory,        context,        launch.parameters.data(),
                 scratch.shared, scratch.races, windows_.data()} {
    scratch.frames.resize(std::max(scratch.frames.size(), threads_.size() * kernel_.slot_count));
    Frame frame = scratch.frames.data();
    for (Thread& thread : threads_) {
      thread.frame = frame;
      set(frame, ntid, launch.block);
      set(frame, nctaid, launch.grid);
      for (const Constant& constant : kernel_.constants) frame[constant.slot] = constant.bits;
      frame += kernel_.slot_count;
    }
  }

  void run_block(const Extent& block) {
    fill_with_poison(machine_.shared, kernel_.shared.size);
    machine_.races.pass_barrier();
    Extent index = last_in(launch_.block);
    for (uint32_t number = volume(launch_.block); number-- > 0; step_back(index, launch_.block)) {
      Thread& thread = threads_[kernel_.synchronizes ? number : 0];
      thread = {thread.frame, kernel_.code.data(), false};
      set(thread.frame, ctaid, block);
      set(thread.frame, tid, index);
      thread.frame[laneid] = number % warp_size;
      for (const Slot slot : kernel_.maybe_unset) thread.frame[slot] = poison;
      resume(thread, number);
    }
    if (!kernel_.synchronizes) return;
    do {
      for (size_t warp = (threads_.size() + warp_size - 1) / warp_size; warp-- > 0;)
        run_warp_to_barrier(warp * warp_size);
    } while (pass_barrier());
  }

 private:
  [[noreturn]] void fault(const Thread& thread, CUresult code, const std::string& why) const {
    throw Refusal{code, "kernel " + kernel_.name + ", line " + std::to_string(thread.at->line) + ", block " +
                            describe(thread.frame, ctaid) + ", thread " + describe(thread.frame, tid) + ": " +
                            why};
  }

  void resume(Thread& thread, uint32_t number) {
    machine_.races.switch_to(number);
    machine_.waiting_at = nullptr;
    const Frame frame = thread.frame;
    const Instruction* at = thread.at;
    try {
      while (at) at = at->run(at, frame, machine_);
    } catch (const Refusal& refusal) {
      thread.at = at;
      fault(thread, refusal.code, refusal.why);
    }
    thread.at = machine_.waiting_at;
    thread.is_waiting = thread.at != nullptr;
  }

  void run_warp_to_barrier(uint32_t first) {
    const std::span<Thread> warp =
        std::span(threads_).subspan(first, std::min<size_t>(warp_size, threads_.size() - first));
    for (;;) {
      for (uint32_t lane = warp.size(); lane-- > 0;) {
        if (warp[lane].at && !warp[lane].is_waiting) resume(warp[lane], first + lane);
      }
      const Thread* stuck = nullptr;
      bool has_moved = false;
      for (const Thread& thread : warp) {
        if (!thread.is_shuffling()) continue;
        if (shuffle(warp, thread, first))
          has_moved = true;
        else
          stuck = &thread;
      }
      if (has_moved) continue;
      if (stuck)
        fault(*stuck, CUDA_ERROR_LAUNCH_FAILED, "a divergent shuffle: a lane in the mask waits elsewhere");
      return;
    }
  }

  /// Completes the shuffle, barrier or product that `leader` waits at, if all its members that have not ended
  /// are there.
  bool shuffle(std::span<Thread> warp, const Thread& leader, uint32_t first) const {
    const uint32_t members = leader.members();
    if ((members >> leader.frame[laneid] & 1) == 0)
      fault(leader, CUDA_ERROR_ILLEGAL_INSTRUCTION, "the lane is not in the mask of its shuffle");
    uint32_t present = 0;
    uint64_t values[warp_size];
    std::fill_n(values, warp_size, poison);
    for (uint32_t lane = 0; lane < warp.size(); ++lane) {
      const Thread& thread = warp[lane];
      if ((members >> lane & 1) == 0 || !thread.at) continue;
      if (!thread.is_waiting || thread.at->mode != leader.at->mode || thread.members() != members)
        return false;
      present |= 1u << lane;
      values[lane] = thread.operand(shuffle_value);
    }
    if (leader.at->mode == warp_barrier || leader.at->mode == matrix_product) {
      const Instruction* meeting = leader.at;
      if (present != ~0u ||
          std::ranges::any_of(warp, [&](const Thread& thread) { return thread.at != meeting; }))
        fault(leader, CUDA_ERROR_ILLEGAL_INSTRUCTION, "the whole warp must come to this very instruction");
      Frame frames[warp_size];
      std::ranges::transform(warp, frames, &Thread::frame);
      if (meeting->mode == matrix_product) multiply_fragments(kernel_.products[meeting->offset], frames);
      if (meeting->mode == warp_barrier) machine_.races.pass_warp_barrier(first / warp_size);
      std::ranges::for_each(warp, &Thread::pass);
      return true;
    }
    for (; present != 0; present &= present - 1) {
      const int lane = std::countr_zero(present);
      Thread& thread = warp[lane];
      const int source = source_lane(thread, lane);
      thread.operand(shuffle_result) = values[source < 0 ? lane : source];
      thread.operand(shuffle_in_range) = source >= 0;
      thread.pass();
    }
    return true;
  }

  /// Threads that have ended count as having arrived. Returns false once all have ended.
  bool pass_barrier() {
    const Instruction* meeting = nullptr;
    for (Thread& thread : threads_) {
      if (!thread.at) continue;
      if (!meeting) meeting = thread.at;
      if (thread.at != meeting)
        fault(thread, CUDA_ERROR_LAUNCH_FAILED,
              "a divergent barrier: other threads wait at line " + std::to_string(meeting->line));
      thread.pass();
    }
    machine_.races.pass_barrier();
    return meeting != nullptr;
  }

  const Launch& launch_;
  const Kernel& kernel_;
  std::vector<Window> windows_;
  std::vector<Thread> threads_;
  Machine machine_;
};

}  // namespace

void execute(Launch& launch, const AddressSpace& memory, CUcontext context) {
  static Scratch& scratch = *new Scratch;
  Launcher launcher(launch, memory, context, scratch);
  Extent block = last_in(launch.grid);
  do {
    launcher.run_block(block);
  } while (step_back(block, launch.grid));
}

}  // namespace stand_in::ptx
