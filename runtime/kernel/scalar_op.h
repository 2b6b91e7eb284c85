#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/value/dtype.h"

namespace rushlight::core {

/// The instructions of a kernel. Registers hold Bool, I32, I64, F32 or F64, and operands have the
/// result's type unless a line says otherwise. Integers wrap. No instruction traps.
enum class ScalarOp : uint8_t {
  Constant,  ///< The bits in `immediate`.
  Load,      ///< Through access number `immediate`, widened to its register type.
  Index,     ///< The position that access `immediate` would read, as I64. It has no buffer.
  Random,    ///< The element at that position of the draw that has the I64 seed a and starts c words after
  ///< block b. The operands are the same in every iteration. Sampler says what each type means.
  Gather,      ///< A Load, displaced by a times the access's jump. a is an I64 below the access's limit.
  Scatter,     ///< A Store of a, displaced by b times the jump. It applies the access's combination.
  Reduced,     ///< The result of the kernel's reduction.
  Store,       ///< a, through access `immediate`, whose dtype must be able to hold it.
  Check,       ///< The kernel fails if Bool a is true.
  Accumulate,  ///< Feeds a to the reduction; for a Dot, the product of a and b.

  Add,
  Subtract,
  Multiply,
  Divide,     ///< Integers truncate, and give 0 for a zero divisor.
  Remainder,  ///< Of integers, with the sign of a, and 0 for a zero divisor.
  Pow,        ///< Of integers.
  Fma,        ///< a * b + c, rounded once.
  Sqrt,
  Scale,  ///< a * 2^b, rounded once, for a near 1 and a whole b within twice the exponent range.
  Min,    ///< a < b ? a : b, so b if either is NaN.
  Max,    ///< a > b ? a : b.
  Floor,
  Ceil,
  Trunc,
  Round,  ///< Ties to even.
  And,    ///< On the bits, of floats too.
  Or,
  Xor,
  ShiftLeft,  ///< A count past the width shifts everything out.
  ShiftRight,
  ShiftRightSigned,
  Less,  ///< The comparisons give Bool.
  LessEqual,
  Equal,
  NotEqual,
  Select,      ///< c ? a : b, for a Bool c.
  Convert,     ///< Between numbers. A float that the integer cannot hold gives the smallest integer.
  Bitcast,     ///< Between types of one size.
  RoundToF16,  ///< F32 to the nearest float16, still as F32.
  SinWhere,    ///< c ? sin(a) : b, by the C library. Cheap while no c is true.
  CosWhere,
  FmodWhere,  ///< c ? fmod(a, b) : b, in the same way.
};

std::string_view name_of(ScalarOp op);

constexpr bool has_effect(ScalarOp op) {
  return op == ScalarOp::Store || op == ScalarOp::Scatter || op == ScalarOp::Check ||
         op == ScalarOp::Accumulate;
}

constexpr bool reads_memory(ScalarOp op) { return op == ScalarOp::Load || op == ScalarOp::Gather; }
constexpr bool writes_memory(ScalarOp op) { return op == ScalarOp::Store || op == ScalarOp::Scatter; }
constexpr bool has_access(ScalarOp op) {
  return reads_memory(op) || writes_memory(op) || op == ScalarOp::Index || op == ScalarOp::Random;
}

/// The type in which a kernel holds elements of `dtype`.
constexpr DType register_type(DType dtype) {
  if (is_half(dtype) || is_float8(dtype)) return DType::F32;
  if (dtype == DType::U32 || dtype == DType::U64) return DType::I64;
  if (dtype == DType::U16) return DType::I32;
  return dtype == DType::U8 || dtype == DType::I8 || dtype == DType::I16 ? DType::I32 : dtype;
}

}  // namespace rushlight::core
