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
  Dot,  ///< The inner body is two loads and the sum of their products: matmul and convolution.
};

/// The bits of the value that a reduction starts from.
uint64_t identity_bits(Reduction reduction, DType type);

/// Where each iteration finds its element: `offset` plus the loop indices times `strides`, in
/// elements from the buffer's address.
struct Access {
  static constexpr int no_buffer = -1;

  int buffer = no_buffer;
  DType dtype = DType::I64;
  int64_t offset = 0;
  Shape strides;
  // For a Gather or Scatter: the position grows by `jump` times an index, which must be below `limit`. A
  // Scatter combines its value with the old element by `combination`, or with None overwrites it.
  int64_t jump = 0;
  int64_t limit = 0;
  Reduction combination = Reduction::None;

  bool is_indexed() const { return limit != 0; }
  /// The elements that a loop nest with these extents may touch, counted from `offset`.
  Reach reach(const Shape& extents) const;

  friend bool operator==(const Access&, const Access&) = default;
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
  int64_t width = 0;        ///< Elements of `axis` in one tile.
  int64_t tile_stride = 0;  ///< From one tile of the operand to the next; `width` unless it is packed.
  bool padded = false;      ///< The last tile can be read to its full width.
};

/// The extents, strides, jumps and offsets that are known only at run time. The kernel holds a stand-in for
/// each: a number of about the usual size, which no other number in the kernel equals. Generated code loads
/// the real value from a table wherever it meets a stand-in.
struct VaryingNumbers {
  int table = Access::no_buffer;               ///< The buffer of I64 with the real values.
  std::vector<std::pair<int64_t, int>> slots;  ///< Each stand-in, with its index in that table.

  std::optional<int> slot_of(int64_t number) const;
};

/// A loop nest. The first `kept` axes index the results, and the rest are reduced. For each result, `inner`
/// runs over the reduced axes and feeds the reduction, and then `outer` runs once. A kernel without a
/// reduction is a map. Iterations of the kept axes are independent, so they may run in any order.
struct Kernel {
  Shape extents;
  size_t kept = 0;
  Reduction reduction = Reduction::None;
  Body inner;  ///< Its accesses have a stride for every axis.
  Body outer;  ///< Its accesses have a stride for each kept axis.
  std::optional<Tiling> tiling;
  VaryingNumbers varying{};

  bool can_fail() const { return inner.contains(ScalarOp::Check) || outer.contains(ScalarOp::Check); }
  /// If an operator's kernel scatters, its result buffer must start as a copy of the first argument.
  bool scatters() const { return inner.contains(ScalarOp::Scatter) || outer.contains(ScalarOp::Scatter); }
  Shape kept_extents() const { return {extents.begin(), extents.nth(kept)}; }
  /// The type of what the inner body accumulates.
  DType accumulator_type() const;
};

/// Drops the axes in [first, last) that have extent 1, sorts the rest so that `*strides[0]` descends,
/// and joins neighbours that every access walks as one. Returns the new end of the range.
size_t simplify_axes(Shape& extents, size_t first, size_t last, std::span<Shape* const> strides);

/// Simplifies the kept axes and the reduced axes, separately.
void simplify_axes(Kernel& kernel);

/// Removes the instructions and accesses on which no effect depends.
void prune(Body& body);

/// Kernels that print alike are equal, so the text can be the key of a cache.
std::string to_string(const Kernel& kernel);

}  // namespace rushlight::core
