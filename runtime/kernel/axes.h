#pragma once

// Helpers for inspecting and splitting the axes of a kernel's loop nest.

#include "runtime/kernel/kernel.h"

namespace rushlight::core {

/// `proven`, for conditions that are often false. The samples settle most of those at no cost.
inline bool surely(const Condition& condition) { return condition.holds_at_samples() && proven(condition); }

/// Visits every access of the kernel, the inner body's first.
template <class KernelType, class Visit>
void for_each_access(KernelType& kernel, Visit visit) {
  for (auto* body : {&kernel.inner, &kernel.outer}) {
    for (auto& access : body->accesses) visit(access);
  }
}

/// Visits the access of each instruction that reads or writes memory, with whether it writes.
template <class Visit>
void for_each_move(const Kernel& kernel, Visit visit) {
  for (const Body* body : {&kernel.inner, &kernel.outer}) {
    for (const Instruction& instruction : body->instructions) {
      if (reads_memory(instruction.op) || writes_memory(instruction.op))
        visit(body->accesses[instruction.immediate], writes_memory(instruction.op));
    }
  }
}

/// The index of a Gather or Scatter. Absent for other instructions.
inline int index_operand_of(const Instruction& instruction) {
  if (instruction.op == ScalarOp::Gather) return instruction.operands[0];
  return instruction.op == ScalarOp::Scatter ? instruction.operands[1] : Instruction::absent;
}

/// For each instruction, whether it loads an index that only gathers and scatters use, from a buffer that the
/// body does not write. Such an index can go from memory straight into an address.
std::vector<bool> find_direct_indices(const Body& body);

/// Whether the kernel only stores one value, everywhere. The store has its last access.
bool is_fill(const Kernel& kernel);

/// Splits `axis` in two. The second has the extent `inner`, which must divide the old extent.
void split_axis(Kernel& kernel, size_t axis, Size inner);

/// The kernel's extents, with 1 for the axes along which the access does not move.
Sizes extents_read_by(const Kernel& kernel, const Access& access);

/// Whether the elements that the access touches depend on the sizes.
bool varies(const Kernel& kernel, const Access& access);

/// How many bytes the access touches at most, at the samples.
double bytes_touched_by(const Kernel& kernel, const Access& access);

/// Whether the kernel has a scatter in which the last of several writes to one element wins. Splitting an
/// axis of such a kernel could reorder the writes, and so change the result.
bool scatters_in_order(const Kernel& kernel);

}  // namespace rushlight::core
