#include "passes/schedule/slicing/stalls.h"

#include <algorithm>
#include <cmath>

#include "runtime/kernel/axes.h"

namespace rushlight::core {
namespace {

constexpr double cost_of_starting_a_run = 32;
constexpr int64_t line_bytes = 64;

/// The bytes of each run of neighbouring lines that the access touches, in loops with these extents.
double run_of(const Access& access, const Shape& extents) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < access.strides.size(); ++axis)
    axes.emplace_back(std::abs(access.strides[axis].sample()) * element_size(access.dtype), extents[axis]);
  std::ranges::sort(axes);
  int64_t run = element_size(access.dtype);
  for (const auto& [step, extent] : axes) {
    if (step <= std::max(run, line_bytes)) run += step * std::max<int64_t>(extent - 1, 0);
  }
  return static_cast<double>(run);
}

}  // namespace

double fetching_stalls(const Kernel& kernel, const Access& access, const Var& buffer, double cache_bytes) {
  const std::optional<SymbolicLayout>& layout = buffer.type->layout;
  const std::optional<Tiling>& tiling = kernel.tiling;
  if (!layout || (tiling && &access == &kernel.inner.accesses[tiling->operand])) return 0;
  const auto whole =
      static_cast<double>(product_of_all(layout->sizes).sample() * element_size(layout->dtype));
  const double cold = share_that_misses(whole, 4 * cache_bytes);
  if (cold == 0) return 0;
  Shape extents = samples_of(kernel.extents);
  double bytes = bytes_touched_by(kernel, access);
  if (access.is_indexed()) {
    bytes = static_cast<double>(product_of_all(kernel.extents).sample() * element_size(access.dtype));
  }
  // A product finishes one panel's columns in all rows, and by then the first rows have left the cache.
  if (tiling && bytes > 2 * cache_bytes)
    extents[tiling->axis] = std::min(extents[tiling->axis], tiling->width);
  return cold * cost_of_starting_a_run * bytes / run_of(access, extents);
}

double rereading_stalls(const Kernel& kernel, double cache_bytes) {
  if (!kernel.tiling) return 0;
  const Tiling& tiling = *kernel.tiling;
  const double bytes = bytes_touched_by(kernel, kernel.inner.accesses[1 - tiling.operand]);
  const double panels = std::ceil(static_cast<double>(kernel.extents[tiling.axis].sample()) /
                                  static_cast<double>(tiling.width));
  return std::max(0.0, panels - 1) * bytes * share_that_misses(bytes, 2 * cache_bytes) *
         CostModel::cycles_per_byte_of_shared_cache;
}

}  // namespace rushlight::core
