#include "runtime/kernel/axes.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rushlight::core {

std::vector<bool> find_direct_indices(const Body& body) {
  std::vector<bool> is_direct(body.instructions.size());
  if (std::ranges::none_of(body.accesses, &Access::is_indexed)) return is_direct;
  for (size_t index = 0; index < is_direct.size(); ++index) {
    const Instruction& instruction = body.instructions[index];
    is_direct[index] = instruction.op == ScalarOp::Load && instruction.type == DType::I64;
    for (size_t slot = 0; slot < instruction.operands.size(); ++slot) {
      const bool is_index = instruction.op == (slot == 0 ? ScalarOp::Gather : ScalarOp::Scatter);
      if (instruction.operands[slot] != Instruction::absent && !is_index)
        is_direct[instruction.operands[slot]] = false;
    }
    for (size_t earlier = 0; writes_memory(instruction.op) && earlier < index; ++earlier) {
      is_direct[earlier] = is_direct[earlier] && body.accesses[body.instructions[earlier].immediate].buffer !=
                                                     body.accesses[instruction.immediate].buffer;
    }
  }
  return is_direct;
}

bool is_fill(const Kernel& kernel) {
  const Body& body = kernel.outer;
  if (kernel.reduction != Reduction::None || body.instructions.size() != 2 ||
      body.instructions[1].op != ScalarOp::Store)
    return false;
  return body.instructions[0].op == ScalarOp::Constant ||
         (body.instructions[0].op == ScalarOp::Load &&
          std::ranges::all_of(body.accesses[0].strides, [](Size stride) { return stride.is(0); }));
}

void split_axis(Kernel& kernel, size_t axis, Size inner) {
  for_each_access(kernel, [&](Access& access) {
    if (axis < access.strides.size())
      access.strides.insert(access.strides.nth(axis), access.strides[axis] * inner);
  });
  const std::optional<Size> outer = exact_quotient(std::exchange(kernel.extents[axis], inner), inner);
  if (!outer) throw_internal("an axis is split by a size that does not divide it");
  kernel.extents.insert(kernel.extents.nth(axis), *outer);
  if (axis < kernel.kept) ++kernel.kept;
  if (kernel.tiling && kernel.tiling->axis >= axis) ++kernel.tiling->axis;
}

Sizes extents_read_by(const Kernel& kernel, const Access& access) {
  Sizes extents(kernel.extents.begin(), kernel.extents.nth(access.strides.size()));
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (access.strides[axis].is(0)) extents[axis] = 1;
  }
  return extents;
}

bool varies(const Kernel& kernel, const Access& access) {
  return !are_constant({access.offset, access.jump, access.limit}) || !are_constant(access.strides) ||
         !are_constant(extents_read_by(kernel, access));
}

double bytes_touched_by(const Kernel& kernel, const Access& access) {
  const auto usual = [](Size size) { return static_cast<double>(size.sample()); };
  double elements = 1;
  double span = access.is_indexed() ? 1 + std::abs(usual(access.jump)) * (usual(access.limit) - 1) : 1;
  bool is_empty = false;
  for (size_t axis = 0; axis < access.strides.size(); ++axis) {
    const double extent = usual(kernel.extents[axis]);
    if (!access.strides[axis].is(0)) elements *= extent;
    span += std::abs(usual(access.strides[axis])) * (extent - 1);
    is_empty |= extent == 0;
  }
  // Sliding windows overlap.
  if (!kernel.tiling || &access != &kernel.inner.accesses[kernel.tiling->operand])
    elements = is_empty ? 0 : std::min(elements, span);
  return elements * static_cast<double>(element_size(access.dtype));
}

bool scatters_in_order(const Kernel& kernel) {
  const auto overwrites = [](const Body& body) {
    return std::ranges::any_of(body.instructions, [&](const Instruction& instruction) {
      return instruction.op == ScalarOp::Scatter &&
             body.accesses[instruction.immediate].combination == Reduction::None;
    });
  };
  return overwrites(kernel.inner) || overwrites(kernel.outer);
}

}  // namespace rushlight::core
