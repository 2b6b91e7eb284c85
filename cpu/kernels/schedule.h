#pragma once

#include "runtime/kernel/kernel.h"

// Choices about a kernel's loops on which the cost model and the emitters must agree. They depend only on the
// width and number of the vector registers.

namespace rushlight::core::cpu {

inline constexpr int64_t cache_line = 64;

struct VectorUnit {
  int bytes;
  int registers;
  /// Whether it multiplies pairs of int16 in each 32-bit lane and adds the products, as vpmaddwd does.
  bool multiplies_pairs = false;
  /// Whether one instruction adds four bytes times four int8 to each lane's total, as VNNI's and NEON's do.
  bool has_dot_products = false;
  /// The dtype of those bytes.
  DType byte_factor = DType::U8;
  /// Whether one instruction adds two products of bfloat16 to each lane's total.
  bool has_bfloat16_products = false;
  /// Null without AMX. It asks the system for the use of the matrix registers, so call it only for a kernel
  /// that needs them.
  bool (*claim_matrix_unit)() = nullptr;

  int lanes(DType type) const { return bytes / static_cast<int>(element_size(type)); }
  /// See CostModel.
  int64_t terms_in_a_lane(DType factor, DType packed, bool has_reduced_range) const;
};

inline int64_t divide_up(int64_t count, int64_t group) { return (count + group - 1) / group; }

/// The size of each part when `count` is split evenly into as few parts of at most `most` as possible.
inline int64_t even_share(int64_t count, int64_t most) { return divide_up(count, divide_up(count, most)); }

/// The extents to plan for: the samples of those that vary, but at least 1.
Shape usual_extents(const Kernel& kernel);

/// The longest kept axis along which the vector operand does not vary: a tile's rows share its loads.
std::optional<size_t> choose_row_axis(const Kernel& kernel, const Tiling& tiling);

/// A Dot's axes, but for that of the tiling's columns.
struct DotAxes {
  DotAxes(const Kernel& kernel, const Tiling& tiling);

  std::optional<size_t> row;   ///< Along which a tile's rows lie. It is the last of `rows`.
  std::vector<size_t> panels;  ///< The kept axes along which the vector operand varies.
  std::vector<size_t> rows;    ///< The other kept axes.
  std::vector<size_t> terms;
};

/// A matrix register has this many rows, and as many columns of sums.
inline constexpr int64_t matrix_side = 16;

/// How many terms the matrix unit takes in a step, or 0 if it does not suit the product. The terms go in
/// groups, and `run` of them lie side by side in the broadcast operand.
int64_t terms_in_a_matrix(const Kernel& kernel, const Tiling& tiling, int64_t run, VectorUnit unit);

/// The unit without the register that a product of integers may need on its way to the total.
VectorUnit unit_for_tiles(const Kernel& kernel, VectorUnit unit);

/// How many of `rows` rows go in one tile that is `vectors` wide. If they vary, as many as fit.
int64_t rows_per_tile(Size rows, int64_t vectors, VectorUnit unit);

/// The heights of the tiles that cover a varying number of rows, descending from `most` to 1. Each needs code
/// of its own, so they are few.
Shape tile_heights(int64_t most);

/// For each number of rows up to `2 * most`, the highest tile of their fastest cover. More rows start with
/// `most`. A low tile takes as long as a higher one, so 7 rows are 4 + 3 and not 6 + 1.
Shape first_tile_heights(int64_t most);

/// How many sets of sums a tile keeps, to hide the latency of a multiply-add.
int64_t sets_per_tile(int64_t rows, int64_t vectors);

/// For each instruction, whether its value may change along the axis.
std::vector<bool> find_varying(const Body& body, size_t axis);

/// For each instruction, whether no loop changes its value. Those are mostly number arguments, which arrive
/// with 64 bits and are converted once.
std::vector<bool> find_invariants(const Body& body);

/// Whether any value that varies has 64 bits, which halves the number of lanes.
bool is_wide(const Body& body);

/// The number of lanes in an untiled kernel's vectors.
int lanes_of(const Kernel& kernel, VectorUnit unit);

}  // namespace rushlight::core::cpu
