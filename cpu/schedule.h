#pragma once

#include "runtime/kernel/kernel.h"

// The choices that shape a kernel's loops. They depend only on the width and number of the registers.

namespace rushlight::core::cpu {

struct VectorUnit {
  int bytes;
  int registers;

  int lanes(DType type) const { return bytes / static_cast<int>(element_size(type)); }
};

/// The axis along which an untiled kernel is cheapest to vectorize; none if it has no axes.
std::optional<size_t> choose_vector_axis(const Kernel& kernel, int lanes);

/// See Backend::choose_tiling.
std::optional<Tiling> choose_tiling(const Kernel& kernel, std::array<bool, 2> is_constant, VectorUnit unit);

/// The longest kept axis along which the vector operand does not vary: a tile's rows share its loads.
std::optional<size_t> choose_row_axis(const Kernel& kernel, const Tiling& tiling);

/// How many of `rows` rows go in one tile that is `vectors` wide.
int64_t rows_per_tile(int64_t rows, int64_t vectors, VectorUnit unit);

/// For each instruction, whether its value may change along the axis.
std::vector<bool> find_varying(const Body& body, size_t axis);

}  // namespace rushlight::core::cpu
