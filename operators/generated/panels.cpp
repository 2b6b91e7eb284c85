#include "operators/generated/panels.h"

#include <algorithm>

#include "runtime/kernel/axes.h"

namespace rushlight::core {
namespace {

std::optional<size_t> axis_of_columns(const Kernel& kernel, const Access& access, const Packing& packing) {
  for (size_t axis = kernel.extents.size(); axis-- > 0;) {
    if (kernel.extents[axis].is(packing.columns) && access.strides[axis].is(packing.column_stride))
      return axis;
  }
  return std::nullopt;
}

/// Finds a dimension within which an axis can walk, and takes the indices that it needs from `room`.
std::optional<int64_t> packed_stride_of(int64_t extent, int64_t stride, std::span<Packing::Dim> room) {
  Packing::Dim* best = nullptr;
  for (Packing::Dim& dim : room) {
    const bool fits = stride % dim.stride == 0 && stride / dim.stride > 0 &&
                      (extent - 1) * (stride / dim.stride) < dim.extent;
    if (fits && (best == nullptr || stride / dim.stride < stride / best->stride)) best = &dim;
  }
  if (best == nullptr) return std::nullopt;
  best->extent -= (extent - 1) * (stride / best->stride);
  return stride / best->stride * best->packed_stride;
}

bool has_adjacent_factors(const Kernel& kernel, size_t operand, int64_t group) {
  return kernel.extents.size() > kernel.kept && kernel.extents.back().is_constant() &&
         kernel.extents.back().exact() % group == 0 &&
         kernel.inner.accesses[1 - operand].strides.back().is(1);
}

/// Whether a tiled kernel takes the groups whole, as they were packed.
bool follows_groups(const Kernel& kernel, const CostModel& costs) {
  const Tiling& tiling = *kernel.tiling;
  const Sizes& strides = kernel.inner.accesses[tiling.operand].strides;
  for (size_t axis = 0; axis + 1 < strides.size(); ++axis) {
    if (axis != tiling.axis && strides[axis].exact() % (tiling.group * tiling.width) != 0) return false;
  }
  return group_for(kernel, tiling.operand, costs) == tiling.group && strides.back().is(tiling.width);
}

}  // namespace

int64_t group_for(const Kernel& kernel, size_t operand, const CostModel& costs) {
  const Access& packed = kernel.inner.accesses[operand];
  const int64_t group = costs.terms_in_a_lane(kernel.inner.accesses[1 - operand].dtype, packed.dtype,
                                              kernel.has_reduced_range());
  return has_adjacent_factors(kernel, operand, group) && !packed.strides.back().is(0) ? group : 1;
}

Packing packing_of(const Kernel& kernel, const Access& access, size_t axis, int64_t width) {
  Packing packing{.dtype = access.dtype,
                  .offset = access.offset.exact(),
                  .columns = kernel.extents[axis].exact(),
                  .column_stride = access.strides[axis].exact(),
                  .width = width,
                  .outer = {},
                  .terms = {},
                  .size = width};
  const auto stack = [&](auto& dims, size_t first, size_t last) {
    for (size_t next = last; next-- > first;) {
      if (next == axis || access.strides[next].is(0)) continue;
      dims.insert(dims.begin(), {kernel.extents[next].exact(), access.strides[next].exact(), packing.size});
      packing.size *= dims.front().extent;
    }
  };
  stack(packing.terms, kernel.kept, kernel.extents.size());
  packing.panel_stride = packing.size;
  packing.size *= (packing.columns + width - 1) / width;
  stack(packing.outer, 0, kernel.kept);
  return packing;
}

std::optional<size_t> read_packed(const Kernel& kernel, Access& access, int64_t origin,
                                  const Packing& packing) {
  if (access.dtype != packing.dtype || varies(kernel, access) ||
      origin + access.offset.exact() != packing.offset)
    return std::nullopt;
  const std::optional<size_t> columns = axis_of_columns(kernel, access, packing);
  if (!columns) return std::nullopt;
  auto room = packing.outer;
  room.insert(room.end(), packing.terms.begin(), packing.terms.end());
  Sizes strides = access.strides;
  strides[*columns] = 1;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (axis == columns || strides[axis].is(0)) continue;
    const std::optional<int64_t> stride =
        packed_stride_of(kernel.extents[axis].exact(), strides[axis].exact(), {room.data(), room.size()});
    if (!stride) return std::nullopt;
    strides[axis] = *stride;
  }
  access.offset = 0;
  access.strides = std::move(strides);
  return columns;
}

bool tile_over(Kernel& kernel, size_t operand, int64_t origin, const Packing& packing,
               const CostModel& costs) {
  Access packed = kernel.inner.accesses[operand];
  const std::optional<size_t> axis = read_packed(kernel, packed, origin, packing);
  if (!axis || *axis >= kernel.kept || !kernel.inner.accesses[1 - operand].strides[*axis].is(0)) return false;
  Kernel tiled = kernel;
  tiled.inner.accesses[operand] = std::move(packed);
  tiled.tiling = {.operand = operand,
                  .axis = *axis,
                  .width = packing.width,
                  .depth = packing.panel_stride / packing.width,
                  .padded = true,
                  .streamed = packing.bytes() >= Tiling::fewest_streamed_bytes,
                  .group = packing.group};
  order_terms_by(tiled, operand);
  if (packing.group > 1 && !follows_groups(tiled, costs)) return false;
  kernel = std::move(tiled);
  return true;
}

void order_terms_by(Kernel& kernel, size_t operand) {
  Sizes* const strides[] = {&kernel.inner.accesses[operand].strides,
                            &kernel.inner.accesses[1 - operand].strides};
  simplify_axes(kernel.extents, kernel.kept, kernel.extents.size(), strides);
}

}  // namespace rushlight::core
