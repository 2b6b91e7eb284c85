#include "passes/schedule/slicing/slice.h"

#include <algorithm>

#include "runtime/ir/builder.h"
#include "runtime/kernel/axes.h"

namespace rushlight::core {

std::optional<LaunchSlice> LaunchSlice::of(Node& launch, size_t axis, int64_t run, int64_t count) {
  const Kernel& whole = kernel_in(launch);
  if (whole.extents[axis] % (run * count) != 0) return std::nullopt;
  const bool repeats = whole.extents[axis] != run * count;
  const bool cuts_tiles = whole.tiling && whole.tiling->axis == axis;
  if ((cuts_tiles && (repeats || run % whole.tiling->width != 0)) || (repeats && scatters_in_order(whole)))
    return std::nullopt;
  LaunchSlice slice{&launch, whole, {}};
  for_each_access(whole, [&](const Access& access) { slice.steps.push_back(access.strides[axis] * run); });
  if (cuts_tiles) slice.steps[whole.tiling->operand] = run / whole.tiling->width * whole.tiling->tile_stride;
  if (repeats) split_axis(slice.kernel, axis++, run * count);
  slice.kernel.extents[axis] = run;
  // Such as a scatter along this axis.
  for (const Reference& reference : slice.references()) {
    if (reference.writes && reference.step == 0) return std::nullopt;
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
  if (kernel.tiling)
    found[kernel.tiling->operand].is_in_panels = kernel.tiling->tile_stride != kernel.tiling->width;
  return found;
}

Node* split_off_rest(Node& launch, size_t axis, int64_t first, const StandIns& stand_ins) {
  Kernel rest = kernel_in(launch);
  bool is_plain = !stand_ins.varies({rest.extents[axis], first, rest.extents[axis] - first});
  rest.extents[axis] -= first;
  for_each_access(rest, [&](Access& access) {
    const bool is_panel =
        rest.tiling && rest.tiling->axis == axis && &access == &rest.inner.accesses[rest.tiling->operand];
    const int64_t shift =
        is_panel ? first / rest.tiling->width * rest.tiling->tile_stride : first * access.strides[axis];
    is_plain &= shift == 0 || !stand_ins.varies({access.offset, shift, access.offset + shift});
    access.offset += shift;
  });
  if (!is_plain) return nullptr;
  kernel_in(launch).extents[axis] = first;
  VarMap same;
  Node& copy = Builder(launch).copy(launch, same);
  launch.move_before(copy);
  auto payload = std::make_shared<Launch>();
  payload->kernel = std::move(rest);
  payload->label = launch.payload_as<Launch>().label;
  copy.payload = std::move(payload);
  return &copy;
}

bool stays_within_slice(const Kernel& kernel, const LaunchSlice::Reference& reference, int64_t count,
                        const StandIns& stand_ins) {
  if (reference.step <= 0 || reference.is_in_panels) return false;
  const Access& access = *reference.access;
  const int64_t period = reference.step * count;
  std::vector<std::pair<int64_t, int64_t>> walks;  // The strides and extents that move it within a period.
  const auto add = [&](int64_t stride, int64_t extent) {
    if (stride % period != 0 && extent != 1) walks.emplace_back(stride, extent);
  };
  for (size_t axis = 0; axis < access.strides.size(); ++axis) add(access.strides[axis], kernel.extents[axis]);
  if (access.is_indexed()) add(access.jump, access.limit);
  if (std::ranges::any_of(walks, [](const auto& walk) { return walk.first < 0; })) return false;

  if (!stand_ins.varies(kernel, access) && !stand_ins.varies(period)) {
    int64_t last = access.offset % period;
    for (const auto& [stride, extent] : walks) last += stride * (extent - 1);
    return access.offset >= 0 && last < reference.step;
  }
  // Stand-ins cannot be added, so the walks have to nest like the dimensions of a dense tensor.
  const auto lies_within = [](const auto& walk, int64_t size) {
    return size % (walk.first * walk.second) == 0;
  };
  for (auto walk = walks.begin(); walk != walks.end(); ++walk) {
    const auto nests = [&](const auto& other) {
      return lies_within(*walk, other.first) || lies_within(other, walk->first);
    };
    if (!lies_within(*walk, reference.step) || !std::all_of(walks.begin(), walk, nests)) return false;
  }
  return access.offset % period == 0;
}

}  // namespace rushlight::core
