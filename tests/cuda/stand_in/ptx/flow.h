#pragma once

// The instructions that decide where a thread goes next.

#include "tests/cuda/stand_in/ptx/kernel.h"

namespace stand_in::ptx {

const Instruction* jump(const Instruction* at, Frame frame, Machine& machine);
/// Jumps if the predicate in the first operand equals `mode`.
const Instruction* jump_if(const Instruction* at, Frame frame, Machine& machine);
const Instruction* end_thread(const Instruction* at, Frame frame, Machine& machine);
const Instruction* trap(const Instruction* at, Frame frame, Machine& machine);

/// Stops the thread until the launcher lets it pass. `mode` is a Meeting.
const Instruction* wait_for_others(const Instruction* at, Frame frame, Machine& machine);

enum Meeting : uint8_t {
  barrier,
  shuffle_up,
  shuffle_down,
  shuffle_butterfly,
  shuffle_index,
  warp_barrier,
  matrix_product
};
enum ShuffleOperand {
  shuffle_result,
  shuffle_in_range,
  shuffle_value,
  shuffle_lane,
  shuffle_clamp,
  shuffle_members
};

}  // namespace stand_in::ptx
