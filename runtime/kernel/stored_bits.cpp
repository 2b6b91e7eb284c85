#include "runtime/kernel/stored_bits.h"

#include <cmath>

namespace rushlight::core {
namespace {

struct Float8 {
  int mantissa_bits;
  int bias;
  /// What a number that is too large becomes: infinity, or the largest number if there is none.
  int overflow;

  static constexpr int sign = 0x80;
  static constexpr int nan = 0x7f;

  static Float8 of(DType dtype) { return dtype == DType::F8E5M2 ? Float8{2, 15, 0x7c} : Float8{3, 7, 0x7e}; }
  int dropped_bits() const { return 23 - mantissa_bits; }
  int rebias() const { return (127 - bias) << 23; }
  double smallest() const { return std::ldexp(1, 1 - bias - mantissa_bits); }
};

Expr shifted_left(Expr bits, int count) { return apply(ScalarOp::ShiftLeft, bits, bits.like(count)); }
Expr shifted_right(Expr bits, int count) { return apply(ScalarOp::ShiftRight, bits, bits.like(count)); }

Expr decode_float8(Expr bits, DType dtype) {
  const Float8 format = Float8::of(dtype);
  const Expr rest = bits & bits.like(Float8::nan);
  Expr size = select(rest < 1 << format.mantissa_bits, cast(rest, DType::F32) * format.smallest(),
                     bitcast(shifted_left(rest, format.dropped_bits()) + format.rebias()));
  if (dtype == DType::F8E5M2) size = select(equal(rest, format.overflow), size.like(HUGE_VAL), size);
  size = select(rest > format.overflow, size.like(NAN), size);
  return size | bitcast(shifted_left(bits & bits.like(Float8::sign), 24));
}

Expr encode_float8(Expr value, DType dtype) {
  const Float8 format = Float8::of(dtype);
  const Expr bits = bitcast(value);
  const Expr rest = bits & bits.like(0x7fffffff);
  const Expr size = bitcast(rest);
  const Expr odd = shifted_right(rest, format.dropped_bits()) & bits.like(1);
  const Expr normal = shifted_right(rest - format.rebias() + ((1 << (format.dropped_bits() - 1)) - 1) + odd,
                                    format.dropped_bits());
  const Expr subnormal = cast(apply(ScalarOp::Round, size * (1 / format.smallest())), DType::I32);
  const Expr finite = select(size < std::ldexp(1, 1 - format.bias), subnormal,
                             apply(ScalarOp::Min, normal, bits.like(format.overflow)));
  return select(equal(value, value), finite, bits.like(Float8::nan)) |
         (shifted_right(bits, 24) & bits.like(Float8::sign));
}

}  // namespace

DType stored_as(DType dtype) {
  if (is_float8(dtype)) return DType::U8;
  if (dtype == DType::U16) return DType::I16;
  return dtype == DType::U32 ? DType::I32 : dtype;
}

Expr from_stored_bits(Expr bits, DType dtype) {
  if (is_float8(dtype)) return decode_float8(bits, dtype);
  const Expr wide = cast(bits, register_type(dtype));
  return wide & wide.like(dtype == DType::U16 ? 0xffff : 0xffffffff);
}

Expr to_stored_bits(Expr value, DType dtype) {
  return is_float8(dtype) ? encode_float8(value, dtype) : cast(value, stored_as(dtype));
}

}  // namespace rushlight::core
