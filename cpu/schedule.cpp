#include "cpu/schedule.h"

#include <algorithm>

namespace rushlight::core::cpu {
namespace {

// Costs are rough cycle counts.
constexpr double cost_of_a_lane_move = 1.2;  // Of an access that is neither dense nor broadcast.
constexpr double cost_of_an_indexed_move = 2;
constexpr double cost_of_folding_lanes = 12;
constexpr double cost_of_a_single_draw = 200;
constexpr int64_t preferred_rows = 6;
constexpr int64_t most_rows = 12;
constexpr int64_t most_vectors = 8;

int64_t divide_up(int64_t count, int64_t group) { return (count + group - 1) / group; }

/// The size of each part when `count` is split evenly into as few parts of at most `most` as possible.
int64_t even_share(int64_t count, int64_t most) { return divide_up(count, divide_up(count, most)); }

double iterations(const Kernel& kernel, size_t axes) {
  double count = 1;
  for (size_t axis = 0; axis < axes; ++axis) count *= static_cast<double>(kernel.extents[axis]);
  return count;
}

/// Vectors per element along an axis, counting the unused lanes of the last one.
double vectors_per_element(int64_t extent, int lanes) {
  return static_cast<double>(divide_up(extent, lanes)) / static_cast<double>(std::max<int64_t>(extent, 1));
}

double cost_per_element(const Body& body, const Kernel& kernel, size_t axis, int lanes) {
  const auto scattered = std::ranges::count_if(body.accesses, [&](const Access& access) {
    return access.buffer != Access::no_buffer && access.strides[axis] != 0 && access.strides[axis] != 1;
  });
  const auto drawn_singly = std::ranges::count_if(body.instructions, [&](const Instruction& instruction) {
    return instruction.op == ScalarOp::Random && body.accesses[instruction.immediate].strides[axis] != 1;
  });
  const std::vector<bool> varies = find_varying(body, axis);
  const auto indexed_singly = std::ranges::count_if(body.instructions, [&](const Instruction& instruction) {
    return (instruction.op == ScalarOp::Gather && varies[instruction.operands[0]]) ||
           (instruction.op == ScalarOp::Scatter && varies[instruction.operands[1]]);
  });
  return static_cast<double>(drawn_singly) * cost_of_a_single_draw +
         static_cast<double>(indexed_singly) * cost_of_an_indexed_move +
         static_cast<double>(body.instructions.size()) * vectors_per_element(kernel.extents[axis], lanes) +
         static_cast<double>(scattered) * cost_of_a_lane_move;
}

double cost_untiled(const Kernel& kernel, size_t axis, int lanes) {
  const double per_result =
      axis < kernel.kept ? cost_per_element(kernel.outer, kernel, axis, lanes)
                         : cost_of_folding_lanes + static_cast<double>(kernel.outer.instructions.size());
  return iterations(kernel, kernel.extents.size()) * cost_per_element(kernel.inner, kernel, axis, lanes) +
         iterations(kernel, kernel.kept) * per_result;
}

double cost_tiled(const Kernel& kernel, const Tiling& tiling, bool is_constant, int lanes) {
  const Access& operand = kernel.inner.accesses[tiling.operand];
  const auto rows = choose_row_axis(kernel, tiling);
  // With few rows, the loads of the vector operand set the pace.
  const double per_vector =
      1 + 1 / static_cast<double>(rows ? std::min(kernel.extents[*rows], preferred_rows) : 1);
  double copied = !is_constant && operand.strides[tiling.axis] != 1 ? 1 : 0;
  for (size_t axis = 0; axis < kernel.extents.size(); ++axis) {
    if (operand.strides[axis] != 0) copied *= static_cast<double>(kernel.extents[axis]);
  }
  return iterations(kernel, kernel.extents.size()) * vectors_per_element(kernel.extents[tiling.axis], lanes) *
             per_vector +
         iterations(kernel, kernel.kept) * cost_per_element(kernel.outer, kernel, tiling.axis, lanes) +
         copied * cost_of_a_lane_move;
}

}  // namespace

std::vector<bool> find_varying(const Body& body, size_t axis) {
  std::vector<bool> varies;
  for (const Instruction& instruction : body.instructions) {
    const bool moves = has_access(instruction.op) && body.accesses[instruction.immediate].strides[axis] != 0;
    varies.push_back(moves || instruction.op == ScalarOp::Reduced ||
                     std::ranges::any_of(instruction.operands, [&](int operand) {
                       return operand != Instruction::absent && varies[operand];
                     }));
  }
  return varies;
}

std::optional<size_t> choose_vector_axis(const Kernel& kernel, int lanes) {
  std::optional<size_t> best;
  for (size_t axis = 0; axis < kernel.extents.size(); ++axis) {
    if (!best || cost_untiled(kernel, axis, lanes) <= cost_untiled(kernel, *best, lanes)) best = axis;
  }
  return best;
}

std::optional<size_t> choose_row_axis(const Kernel& kernel, const Tiling& tiling) {
  std::optional<size_t> best;
  for (size_t axis = 0; axis < kernel.kept; ++axis) {
    const bool is_shared = kernel.inner.accesses[tiling.operand].strides[axis] == 0;
    if (is_shared && (!best || kernel.extents[axis] >= kernel.extents[*best])) best = axis;
  }
  return best;
}

int64_t rows_per_tile(int64_t rows, int64_t vectors, VectorUnit unit) {
  // Besides the accumulators, a step holds one row of the vector operand and one broadcast.
  return even_share(rows, std::clamp<int64_t>((unit.registers - vectors - 1) / vectors, 1, most_rows));
}

std::optional<Tiling> choose_tiling(const Kernel& kernel, std::array<bool, 2> is_constant, VectorUnit unit) {
  const int lanes = unit.lanes(kernel.accumulator_type());
  const std::optional<size_t> plain_axis = choose_vector_axis(kernel, lanes);
  if (!plain_axis || iterations(kernel, kernel.extents.size()) == 0) return std::nullopt;
  std::optional<Tiling> best;
  double lowest = cost_untiled(kernel, *plain_axis, lanes);
  for (size_t operand = 0; operand < 2; ++operand) {
    for (size_t axis = 0; axis < kernel.kept; ++axis) {
      if (kernel.inner.accesses[operand].strides[axis] == 0 ||
          kernel.inner.accesses[1 - operand].strides[axis] != 0)
        continue;
      const Tiling tiling{.operand = operand, .axis = axis};
      const double cost = cost_tiled(kernel, tiling, is_constant[operand], lanes);
      if (cost < lowest) {
        lowest = cost;
        best = tiling;
      }
    }
  }
  if (!best) return best;
  const auto rows = choose_row_axis(kernel, *best);
  const int64_t fitting =
      rows ? (unit.registers - 1) / (std::min(kernel.extents[*rows], preferred_rows) + 1) : most_vectors;
  best->width =
      lanes * even_share(divide_up(kernel.extents[best->axis], lanes), std::min(fitting, most_vectors));
  best->tile_stride = best->width;
  return best;
}

}  // namespace rushlight::core::cpu
