#pragma once

#include <cstddef>

#include "runtime/kernel/scalar_op.h"

// What each instruction means, in portable C++. The interpreter runs these, constants are folded
// with them, and generated code calls them for whatever its instruction set lacks.

namespace rushlight::core {

/// A lane function may read and write its arrays up to the next multiple of this.
inline constexpr size_t lane_block = 16;

/// Applies one instruction to `count` lanes. A Bool lane is a byte. `result` overlaps no operand.
using LaneFunction = void (*)(void* result, const void* a, const void* b, const void* c, size_t count);

/// Defined for the arithmetic instructions: ScalarOp::Add and all that follow it.
LaneFunction lane_function(ScalarOp op, DType operand_type, DType result_type);

/// Move `count` elements, `stride` elements apart, between memory and lanes of their register type.
void load_lanes(DType dtype, void* lanes, const std::byte* first, int64_t stride, size_t count);
void store_lanes(DType dtype, const void* lanes, std::byte* first, int64_t stride, size_t count);

}  // namespace rushlight::core
