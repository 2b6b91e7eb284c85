#pragma once

// The kernel IR: a loop nest with strided accesses and at most one reduction. Operators lower to it, the
// passes fuse and tile it, and the back ends compile it. scalar_op.h lists its instructions.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "runtime/kernel/scalar_op.h"
#include "runtime/value/layout.h"

namespace rushlight::core {

enum class Reduction : uint8_t {
  None,
  Sum,
  Product,
  Max,  ///< NaN wins, here and in Min.
  Min,
  /// The inner body is two loads, widened to one type, and the sum of their products: matmul and convolution.
  Dot,
};

/// The bits of the value that a reduction starts from.
uint64_t identity_bits(Reduction reduction, DType type);

/// Where each iteration finds its element: `offset` plus the loop indices times `strides`, in
/// elements from the buffer's address.
struct Access {
  static constexpr int no_buffer = -1;

  int buffer = no_buffer;
  DType dtype = DType::I64;
  Size offset = 0;
  Sizes strides;
  // For a Gather or Scatter: the position grows by `jump` times an index, which must be below `limit`. A
  // Scatter combines its value with the old element by `combination`, or with None overwrites it.
  Size jump = 0;
  Size limit = 0;
  Reduction combination = Reduction::None;

  bool is_indexed() const { return !limit.is(0); }
  /// The elements that a loop nest with these extents may touch, counted from `offset`.
  /// Nothing if the sign of a stride is not known.
  std::optional<SymbolicReach> reach(const Sizes& extents) const;

  /// Whether they are the same for all sizes.
  friend bool operator==(const Access& a, const Access& b);
};

struct Instruction {
  static constexpr int absent = -1;

  ScalarOp op;
  DType type;
  std::array<int, 3> operands{absent, absent, absent};  ///< Earlier instructions.
  uint64_t immediate = 0;

  friend auto operator<=>(const Instruction&, const Instruction&) = default;
};

/// A placeholder for a deleted instruction. It keeps the others' indices valid until `prune` drops it.
inline constexpr Instruction nothing{.op = ScalarOp::Constant, .type = DType::Bool};

/// Straight-line code for one iteration, in SSA form.
struct Body {
  std::vector<Instruction> instructions;
  std::vector<Access> accesses;

  /// The type of the first operand, which is what a comparison or conversion works on.
  DType operand_type(const Instruction& instruction) const {
    const int first = instruction.operands[0];
    return first == Instruction::absent ? instruction.type : instructions[first].type;
  }
  bool contains(ScalarOp op) const;
};

/// How a Dot runs in register tiles: one operand is read in vectors along `axis`, and the other,
/// which does not vary along it, is broadcast.
struct Tiling {
  size_t operand = 0;
  size_t axis = 0;
  int64_t width = 0;  ///< Elements of `axis` in one tile.
  Size depth = 1;     ///< The tiles of the operand lie `width * depth` apart. It is 1 unless that is packed.
  bool padded = false;  ///< The last tile can be read to its full width.
  /// The whole operand is too large to be found in the cache, even where a kernel reads only a slice of it.
  bool streamed = false;
  /// How many terms along the last axis share a 32-bit lane. The broadcast operand has them side by side, and
  /// so has the packed one, although its strides are those of a group of 1.
  int64_t group = 1;

  static constexpr int64_t fewest_streamed_bytes = 64 << 10;
};

/// A loop nest. The first `kept` axes index the results, and the rest are reduced. For each result, `inner`
/// runs over the reduced axes and feeds the reduction, and then `outer` runs once. A kernel without a
/// reduction is a map. Iterations of the kept axes are independent, so they may run in any order.
struct Kernel {
  Sizes extents;  ///< One that varies may be zero only in a map without a Check.
  size_t kept = 0;
  Reduction reduction = Reduction::None;
  Body inner;  ///< Its accesses have a stride for every axis.
  Body outer;  ///< Its accesses have a stride for each kept axis.
  std::optional<Tiling> tiling;
  /// The numbers above that vary, each once; see `bind_parameters`. Generated code reads their values from
  /// an array of int64_t, which is the buffer `parameter_buffer`. It may use their samples to choose among
  /// ways of doing the work, but must be right for any values.
  Sizes parameters{};
  int parameter_buffer = Access::no_buffer;

  /// The position of a size that varies among the parameters.
  size_t parameter_of(Size size) const;

  bool can_fail() const { return inner.contains(ScalarOp::Check) || outer.contains(ScalarOp::Check); }
  /// If an operator's kernel scatters, its result buffer must start as a copy of the first argument.
  bool scatters() const { return inner.contains(ScalarOp::Scatter) || outer.contains(ScalarOp::Scatter); }
  Sizes kept_extents() const { return {extents.begin(), extents.nth(kept)}; }
  /// The type of what the inner body accumulates.
  DType accumulator_type() const;
  /// Whether a Dot's operands are floats that need no widening.
  bool multiplies_plain_floats() const;
  /// Whether a Dot's uint8 operand is at most `reduced_range`, so that two of its products with int8 fit in
  /// int16. The body says so by taking a minimum that changes nothing, which a back end may leave out.
  bool has_reduced_range() const { return reduction == Reduction::Dot && inner.contains(ScalarOp::Min); }
  static constexpr int reduced_range = 128;
};

/// Drops the axes in [first, last) that have extent 1, sorts the rest so that `*strides[0]` descends,
/// and joins neighbours that every access walks as one. Returns the new end of the range.
size_t simplify_axes(Shape& extents, size_t first, size_t last, std::span<Shape* const> strides);
size_t simplify_axes(Sizes& extents, size_t first, size_t last, std::span<Sizes* const> strides);

/// Simplifies the kept axes and the reduced axes, separately.
void simplify_axes(Kernel& kernel);

/// Lists the parameters, once the kernel has its final form. If there are any, they are in buffer `buffer`.
void bind_parameters(Kernel& kernel, int buffer);

/// Removes the instructions and accesses on which no effect depends.
void prune(Body& body);

/// With its sizes as formulas.
std::string to_string(const Kernel& kernel);
/// Kernels with one key get the same code. It has the parameters' positions and samples in place of formulas.
std::string cache_key_of(const Kernel& kernel);

}  // namespace rushlight::core
