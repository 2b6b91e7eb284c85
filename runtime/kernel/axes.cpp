#include "runtime/kernel/axes.h"

#include <algorithm>
#include <utility>

namespace rushlight::core {

void split_axis(Kernel& kernel, size_t axis, int64_t inner) {
  for_each_access(kernel, [&](Access& access) {
    if (axis < access.strides.size())
      access.strides.insert(access.strides.nth(axis), access.strides[axis] * inner);
  });
  const int64_t outer = std::exchange(kernel.extents[axis], inner) / inner;
  kernel.extents.insert(kernel.extents.nth(axis), outer);
  if (axis < kernel.kept) ++kernel.kept;
  if (kernel.tiling && kernel.tiling->axis >= axis) ++kernel.tiling->axis;
}

Shape extents_read_by(const Kernel& kernel, const Access& access) {
  Shape extents(kernel.extents.begin(), kernel.extents.nth(access.strides.size()));
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (access.strides[axis] == 0) extents[axis] = 1;
  }
  return extents;
}

double bytes_touched_by(const Kernel& kernel, const Access& access) {
  double elements = 1;
  for (const int64_t extent : extents_read_by(kernel, access)) elements *= static_cast<double>(extent);
  // Sliding windows overlap.
  const Reach reach = access.reach(kernel.extents);
  if (!kernel.tiling || &access != &kernel.inner.accesses[kernel.tiling->operand])
    elements = std::min(elements, static_cast<double>(reach.high - reach.low));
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
