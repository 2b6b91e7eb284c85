#include "tests/cuda/stand_in/ptx/flow.h"

#include "tests/cuda/stand_in/ptx/machine.h"
#include "tests/cuda/stand_in/refusal.h"

namespace stand_in::ptx {

const Instruction* jump(const Instruction* at, Frame, Machine&) { return at + at->offset; }

const Instruction* jump_if(const Instruction* at, Frame frame, Machine&) {
  // The hint keeps this a branch: a conditional move would make every later instruction wait for the
  // predicate.
  if (__builtin_expect_with_probability(from_slot<bool>(frame[at->operands[0]]) == at->mode, 1, 0.001))
    return at + at->offset;
  return at + 1;
}

const Instruction* end_thread(const Instruction*, Frame, Machine&) { return nullptr; }

const Instruction* trap(const Instruction*, Frame, Machine&) {
  throw Refusal{CUDA_ERROR_LAUNCH_FAILED, "the kernel trapped"};
}

const Instruction* wait_for_others(const Instruction* at, Frame, Machine& machine) {
  machine.waiting_at = at;
  return nullptr;
}

}  // namespace stand_in::ptx
