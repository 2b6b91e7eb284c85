#include "passes/schedule/slicing/slice.h"

#include <algorithm>

#include "runtime/ir/builder.h"
#include "runtime/kernel/axes.h"
#include "runtime/size/size_space.h"

namespace rushlight::core {

Size Cells::slice_length() const { return per_slice == 1 ? 1 : space_of(count).slice_length(per_slice); }

std::optional<LaunchSlice> LaunchSlice::of(Node& launch, size_t axis, Size run, const Cells& cells) {
  const Kernel& whole = kernel_in(launch);
  const Size round = run * cells.count;
  if (!divides(round, whole.extents[axis])) return std::nullopt;
  const bool repeats = !same(whole.extents[axis], round);
  const bool cuts_tiles = whole.tiling && whole.tiling->axis == axis;
  if ((cuts_tiles && (repeats || !divides(whole.tiling->width, run * cells.per_slice))) ||
      (repeats && scatters_in_order(whole)))
    return std::nullopt;
  LaunchSlice slice{&launch, whole, {}};
  for_each_access(whole, [&](const Access& access) { slice.steps.push_back(access.strides[axis] * run); });
  if (cuts_tiles) slice.steps[whole.tiling->operand] = run * whole.tiling->depth;
  if (repeats) split_axis(slice.kernel, axis++, round);
  slice.kernel.extents[axis] = run * cells.slice_length();
  // Such as a scatter along this axis.
  for (const Reference& reference : slice.references()) {
    if (reference.writes && reference.step.is(0)) return std::nullopt;
  }
  if (!slice.kernel.tiling) simplify_axes(slice.kernel);
  return slice;
}

std::vector<LaunchSlice::Reference> LaunchSlice::references() {
  std::vector<Reference> found;
  for (Body* body : {&kernel.inner, &kernel.outer}) {
    const size_t first = found.size();
    for (Access& access : body->accesses) {
      Var* buffer = access.buffer == Access::no_buffer ? nullptr : launch->input(access.buffer);
      found.push_back({buffer, &access, steps[found.size()], false, false});
    }
    for (const Instruction& instruction : body->instructions) {
      if (writes_memory(instruction.op)) found[first + instruction.immediate].writes = true;
    }
  }
  if (kernel.tiling) found[kernel.tiling->operand].is_in_panels = !kernel.tiling->depth.is(1);
  return found;
}

void split_off_rest(Node& launch, size_t axis, int64_t first) {
  Kernel rest = kernel_in(launch);
  rest.extents[axis] -= first;
  for_each_access(rest, [&](Access& access) {
    const bool is_panel =
        rest.tiling && rest.tiling->axis == axis && &access == &rest.inner.accesses[rest.tiling->operand];
    access.offset += first * (is_panel ? rest.tiling->depth : access.strides[axis]);
  });
  kernel_in(launch).extents[axis] = first;
  VarMap unchanged;
  Node& copy = Builder(launch).copy(launch, unchanged);
  launch.move_before(copy);
  auto payload = std::make_shared<Launch>();
  payload->kernel = std::move(rest);
  payload->label = launch.payload_as<Launch>().label;
  copy.payload = std::move(payload);
}

bool stays_within_cell(const Kernel& kernel, const LaunchSlice::Reference& reference, const Cells& cells) {
  const Access& access = *reference.access;
  if (reference.is_in_panels || access.offset.sample() < 0 || !surely(reference.step > 0)) return false;
  const Size period = reference.step * cells.count;
  const Size first = divide(access.offset, period).remainder;
  Size last = first;
  const auto walks_forwards = [&](Size stride, Size extent) {
    if (extent.is(1) || divides(period, stride)) return true;
    last += stride * (extent - 1);
    return surely(stride >= 0);
  };
  const Size length = cells.slice_length();
  for (size_t axis = 0; axis < access.strides.size(); ++axis) {
    const Size in_one_cell = exact_quotient(kernel.extents[axis], length).value_or(kernel.extents[axis]);
    if (!walks_forwards(access.strides[axis], in_one_cell)) return false;
  }
  if (access.is_indexed() && !walks_forwards(access.jump, access.limit)) return false;
  return surely(last < reference.step) && surely(first >= 0);
}

}  // namespace rushlight::core
