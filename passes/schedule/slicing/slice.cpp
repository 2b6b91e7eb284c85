#include "passes/schedule/slicing/slice.h"

#include <algorithm>

#include "runtime/ir/builder.h"
#include "runtime/kernel/axes.h"
#include "runtime/size/size_space.h"

namespace rushlight::core {

namespace {

/// The kernel for this many cells.
Kernel narrowed(Kernel kernel, size_t axis, Size run, const Cells& cells, Size length) {
  const Size round = run * cells.count;
  if (!same(kernel.extents[axis], round)) split_axis(kernel, axis++, round);
  kernel.extents[axis] = run * length;
  if (!kernel.tiling) simplify_axes(kernel);
  return kernel;
}

/// The copy follows the launch, and has a payload of its own.
Node& copy_launch(Node& launch) {
  VarMap unchanged;
  Node& copy = Builder(launch).copy(launch, unchanged);
  launch.move_before(copy);
  auto payload = std::make_shared<Launch>();
  payload->kernel = kernel_in(launch);
  payload->label = launch.payload_as<Launch>().label;
  copy.payload = std::move(payload);
  return copy;
}

}  // namespace

Size Cells::slice_length() const {
  return per_slice == 1 || count.is_constant() ? per_slice : space_of(count).slice_length(per_slice);
}

std::optional<LaunchSlice> LaunchSlice::of(Node& launch, size_t axis, Size run, const Cells& cells) {
  const Kernel& whole = kernel_in(launch);
  const Size round = run * cells.count;
  if (!divides(round, whole.extents[axis])) return std::nullopt;
  const bool repeats = !same(whole.extents[axis], round);
  const bool cuts_tiles = whole.tiling && whole.tiling->axis == axis;
  if ((cuts_tiles && (repeats || !divides(whole.tiling->width, run * cells.per_slice))) ||
      (repeats && scatters_in_order(whole)))
    return std::nullopt;
  LaunchSlice slice{&launch, axis, run, narrowed(whole, axis, run, cells, cells.slice_length()), {}};
  for_each_access(whole, [&](const Access& access) { slice.steps.push_back(access.strides[axis] * run); });
  if (cuts_tiles) slice.steps[whole.tiling->operand] = run * whole.tiling->depth;
  // Such as a scatter along this axis.
  for (const Reference& reference : slice.references()) {
    if (reference.writes && reference.step.is(0)) return std::nullopt;
  }
  return slice;
}

LaunchSlice LaunchSlice::shortened(const Cells& cells, int64_t length) const {
  return {&copy_launch(*launch), axis, run, narrowed(kernel_in(*launch), axis, run, cells, length), steps};
}

std::vector<LaunchSlice::Reference> LaunchSlice::references() {
  std::vector<Reference> found;
  for (Body* body : {&kernel.inner, &kernel.outer}) {
    const size_t first = found.size();
    for (Access& access : body->accesses) {
      Var* buffer = access.buffer == Access::no_buffer ? nullptr : launch->input(access.buffer);
      found.push_back({buffer, &access, steps[found.size()], false, false, found.size()});
    }
    for (const Instruction& instruction : body->instructions) {
      if (writes_memory(instruction.op)) found[first + instruction.immediate].writes = true;
    }
  }
  if (kernel.tiling) found[kernel.tiling->operand].is_in_panels = !kernel.tiling->depth.is(1);
  return found;
}

void split_off_rest(Node& launch, size_t axis, int64_t first) {
  Kernel& rest = kernel_in(copy_launch(launch));
  rest.extents[axis] -= first;
  for_each_access(rest, [&](Access& access) {
    const bool is_panel =
        rest.tiling && rest.tiling->axis == axis && &access == &rest.inner.accesses[rest.tiling->operand];
    access.offset += first * (is_panel ? rest.tiling->depth : access.strides[axis]);
  });
  kernel_in(launch).extents[axis] = first;
}

bool LaunchSlice::stays_within_cell(const Reference& reference, const Cells& cells) const {
  const Kernel& whole = kernel_in(*launch);
  const size_t inner = whole.inner.accesses.size();
  const Access& access = reference.number < inner ? whole.inner.accesses[reference.number]
                                                  : whole.outer.accesses[reference.number - inner];
  if (reference.is_in_panels || access.offset.sample() < 0 || !surely(reference.step > 0)) return false;
  const Size period = reference.step * cells.count;
  const Size first = divide(access.offset, period).remainder;
  Size last = first;
  const auto walks_forwards = [&](Size stride, Size extent) {
    if (extent.is(1) || divides(period, stride)) return true;
    last += stride * (extent - 1);
    return surely(stride >= 0);
  };
  for (size_t next = 0; next < access.strides.size(); ++next) {
    if (!walks_forwards(access.strides[next], next == axis ? run : whole.extents[next])) return false;
  }
  if (access.is_indexed() && !walks_forwards(access.jump, access.limit)) return false;
  return surely(last < reference.step) && surely(first >= 0);
}

}  // namespace rushlight::core
