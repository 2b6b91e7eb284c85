#include "cpu/kernels/schedule.h"

#include <algorithm>

#include "runtime/kernel/axes.h"

namespace rushlight::core::cpu {
namespace {

constexpr int64_t most_rows = 14;
constexpr int64_t wanted_accumulators = 8;
/// Even 16 registers have room for these, beside the operands of a tile that has half as many sums.
constexpr int64_t most_accumulators = 12;
constexpr int64_t most_sets = 4;
/// A lower tile waits for its loads.
constexpr int64_t lowest_busy_tile = 3;
/// With fewer, reading the weights sets the pace, and vectors keep up with that.
constexpr int64_t fewest_rows_of_a_matrix = 3;
constexpr int64_t fewest_bytes_in_a_matrix_row = 16;
/// A matrix register's sums are not compensated, and nothing interrupts them.
constexpr int64_t most_terms_in_a_matrix_sum = 1 << 16;

}  // namespace

int64_t VectorUnit::terms_in_a_lane(DType factor, DType packed, bool has_reduced_range) const {
  if (has_bfloat16_products && factor == DType::BF16 && packed == DType::BF16) return 2;
  const bool takes_bytes = has_dot_products ? factor == DType::U8 || factor == DType::I8
                                            : multiplies_pairs && has_reduced_range && factor == DType::U8;
  if (takes_bytes && packed == DType::I8) return 4;
  const bool fits_in_int16 = packed == DType::U8 || packed == DType::I8 || packed == DType::I16;
  return multiplies_pairs && factor == DType::I16 && fits_in_int16 ? 2 : 1;
}

DotAxes::DotAxes(const Kernel& kernel, const Tiling& tiling) : row(choose_row_axis(kernel, tiling)) {
  const Sizes& strides = kernel.inner.accesses[tiling.operand].strides;
  for (size_t axis = 0; axis < kernel.extents.size(); ++axis) {
    if (axis != tiling.axis && axis != row)
      (axis >= kernel.kept ? terms : strides[axis].is(0) ? rows : panels).push_back(axis);
  }
  if (row) rows.push_back(*row);
}

int64_t terms_in_a_matrix(const Kernel& kernel, const Tiling& tiling, int64_t run, VectorUnit unit) {
  const int64_t bytes = element_size(kernel.inner.accesses[tiling.operand].dtype);
  const bool fills_lanes =
      bytes * tiling.group == 4 && (bytes == 1 || kernel.inner.accesses[tiling.operand].dtype == DType::BF16);
  if (unit.claim_matrix_unit == nullptr || !fills_lanes ||
      (tiling.width != matrix_side && tiling.width != 2 * matrix_side))
    return 0;
  const std::optional<size_t> row_axis = choose_row_axis(kernel, tiling);
  if (!row_axis || kernel.extents[*row_axis].sample() < fewest_rows_of_a_matrix) return 0;
  int64_t all = 1;
  for (size_t axis = kernel.kept; axis < kernel.extents.size(); ++axis) {
    const Size extent = kernel.extents[axis];
    if (!extent.is_constant() || extent.exact() == 0 || extent.exact() > most_terms_in_a_matrix_sum / all)
      return 0;
    all *= extent.exact();
  }
  // Every step has one shape, so its terms must divide the run.
  for (int64_t terms = matrix_side * tiling.group; terms * bytes >= fewest_bytes_in_a_matrix_row;
       terms -= tiling.group) {
    if (run % terms == 0) return terms;
  }
  return 0;
}

VectorUnit unit_for_tiles(const Kernel& kernel, VectorUnit unit) {
  if (!is_floating(kernel.accumulator_type()) && !unit.has_dot_products) --unit.registers;
  return unit;
}

Shape usual_extents(const Kernel& kernel) {
  Shape extents;
  for (const Size extent : kernel.extents)
    extents.push_back(extent.is_constant() ? extent.exact() : std::max<int64_t>(extent.sample(), 1));
  return extents;
}

std::optional<size_t> choose_row_axis(const Kernel& kernel, const Tiling& tiling) {
  // Rows whose distance varies take registers to address, so they have to be clearly more. So do those
  // that may shrink to one, as a batch does.
  const auto merit = [&](size_t axis) {
    return kernel.extents[axis].sample() * (surely(kernel.extents[axis] > 1) ? 4 : 1) *
           (kernel.inner.accesses[1 - tiling.operand].strides[axis].is_constant() ? 2 : 1);
  };
  std::optional<size_t> best;
  for (size_t axis = 0; axis < kernel.kept; ++axis) {
    const bool is_shared = kernel.inner.accesses[tiling.operand].strides[axis].is(0);
    if (is_shared && (!best || merit(axis) >= merit(*best))) best = axis;
  }
  return best;
}

int64_t rows_per_tile(Size rows, int64_t vectors, VectorUnit unit) {
  // Besides the accumulators, a step holds one row of the vector operand and one broadcast.
  const int64_t most = std::clamp<int64_t>((unit.registers - vectors - 1) / vectors, 1, most_rows);
  return rows.is_constant() ? even_share(rows.exact(), most) : most;
}

Shape tile_heights(int64_t most) {
  Shape heights{most};
  for (const int64_t height : Shape{std::max<int64_t>(divide_up(most, 2), 4), 4, 3, 2, 1}) {
    if (height < heights.back()) heights.push_back(height);
  }
  return heights;
}

Shape first_tile_heights(int64_t most) {
  const Shape heights = tile_heights(most);
  Shape first(2 * most + 1);
  Shape times(first.size());
  for (int64_t rows = 1; rows <= 2 * most; ++rows) {
    for (const int64_t height : heights) {
      if (height > rows) continue;
      // Entering a tile costs about half a row. A tie goes to the higher tile, so a cover descends.
      const int64_t time = times[rows - height] + 2 * std::max(height, lowest_busy_tile) + 1;
      if (first[rows] != 0 && time >= times[rows]) continue;
      first[rows] = height;
      times[rows] = time;
    }
  }
  return first;
}

int64_t sets_per_tile(int64_t rows, int64_t vectors) {
  const int64_t fewest = 2 * rows * vectors <= most_accumulators ? 2 : 1;
  return std::clamp<int64_t>(wanted_accumulators / (rows * vectors), fewest, most_sets);
}

std::vector<bool> find_varying(const Body& body, size_t axis) {
  std::vector<bool> varies;
  for (const Instruction& instruction : body.instructions) {
    const bool moves =
        has_access(instruction.op) && !body.accesses[instruction.immediate].strides[axis].is(0);
    varies.push_back(moves || instruction.op == ScalarOp::Reduced ||
                     std::ranges::any_of(instruction.operands, [&](int operand) {
                       return operand != Instruction::absent && varies[operand];
                     }));
  }
  return varies;
}

std::vector<bool> find_invariants(const Body& body) {
  std::vector<bool> invariant;
  for (const Instruction& instruction : body.instructions) {
    const auto is_fixed = [&](int operand) { return operand == Instruction::absent || invariant[operand]; };
    const bool moves =
        has_access(instruction.op) && std::ranges::any_of(body.accesses[instruction.immediate].strides,
                                                          [](Size stride) { return !stride.is(0); });
    invariant.push_back(!moves && !has_effect(instruction.op) && instruction.op != ScalarOp::Reduced &&
                        instruction.op != ScalarOp::Random &&
                        std::ranges::all_of(instruction.operands, is_fixed));
  }
  return invariant;
}

bool is_wide(const Body& body) {
  const std::vector<bool> invariant = find_invariants(body);
  const std::vector<bool> is_direct = find_direct_indices(body);
  for (size_t index = 0; index < invariant.size(); ++index) {
    const Instruction& instruction = body.instructions[index];
    if (invariant[index] || is_direct[index]) continue;
    const int place = index_operand_of(instruction);
    const bool takes_own_type = instruction.op == ScalarOp::Random || place != Instruction::absent;
    const DType operand = takes_own_type ? instruction.type : body.operand_type(instruction);
    if ((place != Instruction::absent && !is_direct[place]) ||
        std::max(element_size(instruction.type), element_size(operand)) == 8)
      return true;
  }
  return false;
}

int lanes_of(const Kernel& kernel, VectorUnit unit) {
  return unit.lanes(is_wide(kernel.inner) || is_wide(kernel.outer) ? DType::F64 : DType::F32);
}

}  // namespace rushlight::core::cpu
