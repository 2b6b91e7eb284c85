#include "cuda/schedule.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "runtime/kernel/axes.h"

namespace rushlight::core::cuda {
namespace {

/// About as many as a large GPU needs to be busy.
constexpr int64_t wanted_threads = int64_t{1} << 17;
constexpr int64_t wanted_tiles = 256;
/// Below this, more threads finish sooner than wider ones.
constexpr int64_t fewest_elements_for_vectors = 4096;
constexpr size_t longest_vector_body = 768;
constexpr int64_t fewest_steps_per_part = 32;
constexpr int64_t fewest_tile_depths_per_part = 4;
constexpr int64_t fewest_parts = 4;
constexpr int64_t most_parts = 1024;
/// The partial results take memory in proportion, and results that vary may become many.
constexpr int64_t most_parts_of_varying_results = 16;
/// A thread that has more float32 terms than this sums them in float64, or its error would outgrow PyTorch's.
constexpr int64_t most_narrow_terms = 64;
/// Smaller products finish sooner in one fused launch.
constexpr double fewest_products_for_blas = 1 << 24;
/// With so few results the sums are very long. cuBLAS promises no accuracy for those, and our reductions do.
constexpr int64_t most_results_without_blas = 256;

Size steps_of(const Kernel& kernel) {
  return count_along(kernel, axes_between(kernel.kept, kernel.extents.size()));
}

/// Too many threads for a little work cost little, and too few for much cost much. So a length that varies is
/// taken to be well above its sample, and to fill the GPU if only `lines` such lengths run side by side.
int64_t generously(Size length, int64_t lines = INT64_MAX) {
  return length.is_constant() ? length.exact() : std::max(8 * length.sample(), 4 * wanted_threads / lines);
}

/// Powers of two keep the variants of unoptimized kernels few.
int64_t power_of_two_within(int64_t count, int64_t least, int64_t most) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::clamp(count, least, most))));
}

int64_t parts_within(const Kernel& kernel, int64_t wanted) {
  return power_of_two_within(wanted, 1,
                             results_of(kernel).is_constant() ? most_parts : most_parts_of_varying_results);
}

/// Whether `vector_lanes` neighbours along the last axis always start a block of the draw that this counts.
bool draws_in_whole_blocks(const Access& access) {
  const auto is_whole = [](Size size) { return divides(vector_lanes, size); };
  return access.buffer == Access::no_buffer && access.strides.back().is(1) && is_whole(access.offset) &&
         std::all_of(access.strides.begin(), access.strides.end() - 1, is_whole);
}

int64_t choose_lanes(const Body& body, const Kernel& kernel, bool is_large) {
  if (kernel.extents.empty() || kernel.extents.back().sample() < vector_lanes) return 1;
  bool draws = false;
  for (const Instruction& instruction : body.instructions) {
    if (instruction.op != ScalarOp::Random) continue;
    if (!draws_in_whole_blocks(body.accesses[instruction.immediate])) return 1;
    draws = true;
  }
  return draws || (is_large && body.instructions.size() <= longest_vector_body) ? vector_lanes : 1;
}

/// Whether neighbouring results read neighbouring elements more often than neighbouring steps do.
bool reads_along_results(const Kernel& kernel) {
  const auto dense_along = [&](size_t axis) {
    return std::ranges::count_if(kernel.inner.accesses, [&](const Access& access) {
      return access.buffer != Access::no_buffer && std::abs(access.strides[axis].sample()) <= 1;
    });
  };
  return kernel.kept > 0 && dense_along(kernel.kept - 1) > dense_along(kernel.extents.size() - 1);
}

Schedule with_sum_type(Schedule schedule, const Kernel& kernel) {
  const Size steps = steps_of(kernel);
  const bool adds = kernel.reduction == Reduction::Sum || kernel.reduction == Reduction::Dot;
  const bool is_long =
      !steps.is_constant() || steps.exact() > most_narrow_terms * schedule.threads * schedule.parts;
  schedule.sums_widely = adds && is_long && kernel.accumulator_type() == DType::F32 ? 1 : 0;
  return schedule;
}

bool suits_tensor_cores(const Kernel& kernel, const Product& product, const Target& target) {
  const DType left = product.left.access->dtype;
  const DType right = product.right.access->dtype;
  const auto is_byte = [](DType dtype) { return dtype == DType::I8 || dtype == DType::U8; };
  if (kernel.accumulator_type() == DType::I32)
    return is_byte(left) && is_byte(right) && target.capability >= 80;
  if (kernel.accumulator_type() != DType::F32 || left != right) return false;
  if (left == DType::F16) return target.capability >= 75;
  return target.capability >= 80 && (left == DType::BF16 || (left == DType::F32 && target.allows_tf32));
}

/// Whether the operand steps through these axes as through one. Fusing an epilogue may have split them.
bool walks_as_one(const Kernel& kernel, const Access& access, const Axes& axes) {
  const auto breaks = [&](size_t outer, size_t inner) {
    return !same(access.strides[outer], access.strides[inner] * kernel.extents[inner]);
  };
  return std::ranges::adjacent_find(axes, breaks) == axes.end() &&
         count_along(kernel, axes).sample() <= INT32_MAX;
}

/// Whether the operand is a batch of column-major matrices, whose rows lie along one of the two groups of
/// axes.
bool is_matrix(const Kernel& kernel, const Access& access, const Axes& first, const Axes& second,
               const Axes& batches) {
  if (first.empty() || second.empty()) return false;
  const bool is_swapped = !access.strides[first.back()].is(1);
  const Axes& down = is_swapped ? second : first;
  const Size leading = access.strides[(is_swapped ? first : second).back()];
  return walks_as_one(kernel, access, first) && walks_as_one(kernel, access, second) &&
         walks_as_one(kernel, access, batches) && access.strides[down.back()].is(1) &&
         surely(leading >= count_along(kernel, down)) && leading.sample() <= INT32_MAX &&
         (batches.empty() || surely(access.strides[batches.back()] >= 0));
}

}  // namespace

Axes axes_between(size_t first, size_t last) {
  Axes axes(last - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Size count_along(const Kernel& kernel, const Axes& axes) {
  Size count = 1;
  for (const size_t axis : axes) count *= kernel.extents[axis];
  return count;
}

std::optional<Product> Product::of(const Kernel& kernel) {
  if (kernel.reduction != Reduction::Dot) return std::nullopt;
  const std::vector<Instruction>& code = kernel.inner.instructions;
  const auto access_of = [&](int value) { return &kernel.inner.accesses[code[value].immediate]; };
  const auto factor_of = [&](int value) {
    Factor factor;
    // Conversions, the Min of a reduced range, and `position < 0 ? 0 : value` lie between it and its load.
    while (code[value].op != ScalarOp::Load) {
      const auto [a, b, c] = code[value].operands;
      if (code[value].op == ScalarOp::Select) {
        if (code[c].op != ScalarOp::Less || code[code[c].operands[0]].op != ScalarOp::Index) return Factor{};
        factor.guards.push_back(access_of(code[c].operands[0]));
      } else if (code[value].op != ScalarOp::Convert && code[value].op != ScalarOp::Min) {
        return Factor{};
      }
      value = code[value].op == ScalarOp::Select ? b : a;
    }
    factor.access = access_of(value);
    return factor;
  };
  const Instruction& sum = *std::ranges::find(code, ScalarOp::Accumulate, &Instruction::op);
  Product product{factor_of(sum.operands[0]),
                  factor_of(sum.operands[1]),
                  {},
                  {},
                  {},
                  axes_between(kernel.kept, kernel.extents.size())};
  if (product.left.access == nullptr || product.right.access == nullptr ||
      product.left.access == product.right.access)
    return std::nullopt;
  const auto varies = [](const Factor& factor, size_t axis) { return !factor.access->strides[axis].is(0); };
  if (kernel.kept > 0 && !varies(product.right, kernel.kept - 1)) std::swap(product.left, product.right);
  for (size_t axis = 0; axis < kernel.kept; ++axis) {
    (!varies(product.right, axis)  ? product.rows
     : !varies(product.left, axis) ? product.columns
                                   : product.batches)
        .push_back(axis);
  }
  return product;
}

/// cuBLAS's rows are our columns, so that its results are row-major to us.
bool suits_blas(const Kernel& kernel, const Target& target) {
  const std::optional<Product> product = Product::of(kernel);
  if (!product || kernel.inner.accesses.size() != 2) return false;
  const bool has_halves =
      is_half(product->left.access->dtype) && suits_tensor_cores(kernel, *product, target);
  double work = 1;
  for (const int64_t extent : samples_of(kernel.extents)) work *= static_cast<double>(extent);
  return (has_halves || kernel.multiplies_plain_floats()) && work >= fewest_products_for_blas &&
         results_of(kernel).sample() > most_results_without_blas &&
         is_matrix(kernel, *product->right.access, product->columns, product->summed, product->batches) &&
         is_matrix(kernel, *product->left.access, product->summed, product->rows, product->batches);
}

Schedule choose_schedule(const Kernel& kernel, const Target& target) {
  const std::optional<Product> product = Product::of(kernel);
  if (!product) return choose_untiled(kernel, true);
  const int64_t rows = count_along(kernel, product->rows).sample();
  const int64_t columns = count_along(kernel, product->columns).sample();
  const int64_t depth = steps_of(kernel).sample();
  const int64_t tiles = count_along(kernel, product->batches).sample() * divide_up(rows, tile_size) *
                        divide_up(columns, tile_size);
  const int64_t narrowest = std::min(generously(count_along(kernel, product->rows)),
                                     generously(count_along(kernel, product->columns)));
  if (narrowest < tile_size / 4 || depth < tile_depth / 2 ||
      generously(results_of(kernel)) <= most_results_without_blas)
    return choose_untiled(kernel, true);
  const bool uses_cores = suits_tensor_cores(kernel, *product, target);
  const int64_t terms = tile_depth * (uses_cores ? 4 / element_size(product->left.access->dtype) : 1);
  return {
      uses_cores ? Schedule::Method::TensorCores : Schedule::Method::Tiled,
      parts_within(kernel, std::min(wanted_tiles / tiles, depth / (terms * fewest_tile_depths_per_part)))};
}

Schedule choose_untiled(const Kernel& kernel, bool may_have_parts) {
  const int64_t results = std::max<int64_t>(results_of(kernel).sample(), 1);
  if (kernel.reduction == Reduction::None) {
    const bool is_large = generously(results_of(kernel)) >= fewest_elements_for_vectors;
    return {.lanes = choose_lanes(kernel.outer, kernel, is_large)};
  }
  const int64_t steps = generously(steps_of(kernel), results);
  Schedule schedule;
  if (steps < warp_threads / 2) return with_sum_type(schedule, kernel);
  // With few results, sharing each among several threads gains more than coalesced reads do.
  if (!reads_along_results(kernel) || results * steps < wanted_threads * fewest_steps_per_part / 8) {
    schedule.threads =
        steps >= 8 * block_threads && results * warp_threads < wanted_threads ? block_threads : warp_threads;
    schedule.lanes =
        choose_lanes(kernel.inner, kernel, kernel.extents.back().sample() >= schedule.threads * vector_lanes);
  }
  const int64_t parts = parts_within(kernel, std::min(steps / (schedule.threads * fewest_steps_per_part),
                                                      wanted_threads / (results * schedule.threads)));
  if (may_have_parts && parts >= fewest_parts) schedule.parts = parts;
  return with_sum_type(schedule, kernel);
}

Schedule choose_in_team(const Kernel& kernel, int64_t team_threads) {
  const int64_t results = std::max<int64_t>(results_of(kernel).sample(), 1);
  if (kernel.reduction == Reduction::None)
    return {.lanes = choose_lanes(kernel.outer, kernel, results >= team_threads * vector_lanes)};
  const int64_t steps = generously(steps_of(kernel), team_threads);
  Schedule schedule;
  if (steps < warp_threads / 2) return with_sum_type(schedule, kernel);
  // Eight threads with four lanes each read a whole line of the cache.
  const int64_t fewest = reads_along_results(kernel) ? 1 : 8;
  schedule.threads = power_of_two_within(team_threads / results, fewest, warp_threads);
  if (results == 1 && steps > team_threads) schedule.threads = team_threads;
  if (fewest > 1 && kernel.kept < kernel.extents.size())
    schedule.lanes = choose_lanes(kernel.inner, kernel, steps >= schedule.threads * vector_lanes);
  return with_sum_type(schedule, kernel);
}

int64_t choose_team(Size longest_row, int64_t rows, int64_t shared_bytes) {
  constexpr int64_t most_shared_bytes = 40 << 10;
  const bool is_long =
      generously(longest_row, rows) >= (rows * warp_threads < wanted_threads / 4 ? 2 : 8) * block_threads;
  return is_long || shared_bytes * (block_threads / warp_threads) > most_shared_bytes ? block_threads
                                                                                      : warp_threads;
}

bool scans_serially(const NativeKernel& scan) {
  if (scan.algorithm != NativeKernel::Algorithm::Scan) return false;
  const int64_t lines = (scan.parameters[0] * scan.parameters[2]).sample();
  // Partial products that the serial order never forms could overflow.
  return scan.combination == Reduction::Product ||
         generously(scan.parameters[1], std::max<int64_t>(lines, 1)) < 8 * warp_threads ||
         (scan.parameters[2].sample() >= warp_threads && lines >= wanted_threads / warp_threads);
}

}  // namespace rushlight::core::cuda
