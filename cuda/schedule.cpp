#include "cuda/schedule.h"

#include <algorithm>
#include <numeric>

namespace rushlight::core::cuda {
namespace {

/// About as many as a large GPU needs to be busy.
constexpr int64_t wanted_threads = int64_t{1} << 17;
/// Below this, more threads finish sooner than wider ones.
constexpr int64_t fewest_elements_for_vectors = 4096;
constexpr size_t longest_vector_body = 768;
constexpr int64_t fewest_steps_per_part = 32;
constexpr int64_t fewest_parts = 4;
constexpr int64_t most_parts = 1024;

int64_t choose_lanes(const Body& body, const Kernel& kernel, bool is_large) {
  if (kernel.extents.empty() || kernel.extents.back().exact() < vector_lanes) return 1;
  bool draws = false;
  for (const Instruction& instruction : body.instructions) {
    if (instruction.op != ScalarOp::Random) continue;
    if (!draws_in_whole_blocks(body.accesses[instruction.immediate], kernel.extents.size() - 1)) return 1;
    draws = true;
  }
  return draws || (is_large && body.instructions.size() <= longest_vector_body) ? vector_lanes : 1;
}

/// Whether neighbouring results read neighbouring elements more often than neighbouring steps do.
bool reads_along_results(const Kernel& kernel) {
  const auto dense_along = [&](size_t axis) {
    return std::ranges::count_if(kernel.inner.accesses, [&](const Access& access) {
      return std::abs(access.strides[axis].exact()) <= 1;
    });
  };
  return kernel.kept > 0 && dense_along(kernel.kept - 1) > dense_along(kernel.extents.size() - 1);
}

}  // namespace

Axes axes_between(size_t first, size_t last) {
  Axes axes(last - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

int64_t count_along(const Kernel& kernel, const Axes& axes) {
  int64_t count = 1;
  for (const size_t axis : axes) count *= kernel.extents[axis].exact();
  return count;
}

bool draws_in_whole_blocks(const Access& access, size_t axis) {
  for (size_t other = 0; other < access.strides.size(); ++other) {
    if (other != axis && access.strides[other].exact() % vector_lanes != 0) return false;
  }
  return access.strides[axis].is(1) && access.offset.exact() % vector_lanes == 0;
}

Spread choose_spread(const Kernel& kernel) {
  const int64_t results = count_along(kernel, axes_between(0, kernel.kept));
  if (kernel.reduction == Reduction::None)
    return {.lanes = choose_lanes(kernel.outer, kernel, results >= fewest_elements_for_vectors)};
  const int64_t steps = count_along(kernel, axes_between(kernel.kept, kernel.extents.size()));
  if (steps < warp_threads / 2) return {};
  Spread spread;
  // With few results, sharing each among several threads gains more than coalesced reads do.
  if (!reads_along_results(kernel) || results * steps < wanted_threads * fewest_steps_per_part / 8) {
    spread.threads =
        steps >= 8 * block_threads && results * warp_threads < wanted_threads ? block_threads : warp_threads;
    spread.lanes =
        choose_lanes(kernel.inner, kernel, kernel.extents.back().exact() >= spread.threads * vector_lanes);
  }
  const int64_t parts = std::min({steps / (spread.threads * fewest_steps_per_part),
                                  wanted_threads / (results * spread.threads), most_parts});
  if (parts >= fewest_parts) spread.parts = parts;
  return spread;
}

Product::Product(const Kernel& kernel) : summed(axes_between(kernel.kept, kernel.extents.size())) {
  const auto varies = [&](size_t operand, size_t axis) {
    return !kernel.inner.accesses[operand].strides[axis].is(0);
  };
  if (kernel.kept > 0 && !varies(1, kernel.kept - 1)) across = 0;
  for (size_t axis = 0; axis < kernel.kept; ++axis) {
    (!varies(across, axis) ? rows : !varies(1 - across, axis) ? columns : batches).push_back(axis);
  }
}

bool runs_in_tiles(const Kernel& kernel) {
  if (kernel.reduction != Reduction::Dot || kernel.inner.accesses.size() != 2 ||
      !kernel.multiplies_plain_floats())
    return false;
  const Product product(kernel);
  const int64_t rows = count_along(kernel, product.rows);
  const int64_t columns = count_along(kernel, product.columns);
  const int64_t depth = count_along(kernel, product.summed);
  const int64_t tiles =
      count_along(kernel, product.batches) * divide_up(rows, tile_size) * divide_up(columns, tile_size);
  // A product with few results and long sums runs faster untiled, where threads share each sum.
  return std::min(rows, columns) >= tile_size / 4 && depth >= tile_depth / 2 &&
         depth <= tiles * 32 * tile_depth;
}

}  // namespace rushlight::core::cuda
