// Signs, extremes, remainders and lengths.

#include <cmath>

#include "runtime/kernel/math/parts.h"

namespace rushlight::core {

using namespace math_parts;

namespace {

Expr is_subnormal(Expr x) { return abs(x) < by_type(x, 0x1p-126, 0x1p-1022); }
Expr made_normal(Expr x) { return select(is_subnormal(x), x * 0x1p64, x); }
Expr has_exponent(Expr x) { return (abs(x) > 0) & (abs(x) < infinity); }

}  // namespace

Expr is_nan(Expr x) { return not_equal(x, x); }

Expr abs(Expr x) {
  if (!is_floating(x.type())) return apply(ScalarOp::Max, x, -x);
  return x & x.builder().constant_bits(x.type(), ~uint64_t{0} >> (is_double(x) ? 1 : 33));
}

Expr copysign(Expr magnitude, Expr sign) { return abs(magnitude) | (sign & sign.like(-0.0)); }

Expr maximum(Expr a, Expr b) {
  const Expr larger = apply(ScalarOp::Max, b, a);
  return is_floating(a.type()) ? select(is_nan(b), b, larger) : larger;
}

Expr minimum(Expr a, Expr b) {
  const Expr smaller = apply(ScalarOp::Min, b, a);
  return is_floating(a.type()) ? select(is_nan(b), b, smaller) : smaller;
}

Expr sqrt(Expr x) { return apply(ScalarOp::Sqrt, x); }

Expr fmod(Expr a, Expr b) {
  const Expr divisor = abs(b);
  // While the type can count that far, the quotient is right or one too large, and what it leaves is exact.
  const Expr quotient = apply(ScalarOp::Trunc, abs(a) / divisor);
  const Expr rest = fma(-quotient, divisor, abs(a));
  const Expr quick = select(rest < 0, rest + divisor, rest) ^ sign_bit_of(a);
  const Expr is_hard = (quotient > std::ldexp(1, fraction_bits(a))) | equal(divisor, infinity);
  return apply(ScalarOp::FmodWhere, a, select(is_hard, b, quick), is_hard);
}

Expr binary_exponent(Expr x) {
  const Expr bits = bitcast(abs(made_normal(x)));
  const Expr field =
      cast(cast(apply(ScalarOp::ShiftRight, bits, bits.like(fraction_bits(x))), DType::I32), x.type());
  const Expr bias = select(is_subnormal(x), x.like(exponent_bias(x) + 63), x.like(exponent_bias(x) - 1));
  return select(has_exponent(x), field - bias, x.like(0));
}

Expr ldexp(Expr x, Expr exponent) {
  const Expr normal = made_normal(x);
  const Expr mantissa = (normal ^ (normal & x.like(infinity))) | x.like(0.5);
  const double reach = by_type(x, 200, 1500);
  const Expr total = at_most(at_least(binary_exponent(x) + exponent, -reach), reach);
  return select(has_exponent(x), apply(ScalarOp::Scale, mantissa, total), x);
}

Expr hypot(Expr x, Expr y) {
  const Expr high = apply(ScalarOp::Max, abs(x), abs(y));
  const Expr low = apply(ScalarOp::Min, abs(y), abs(x));
  const double limit = by_type(x, 0x1p40, 0x1p400);
  const double shift = by_type(x, 0x1p90, 0x1p600);
  // Scaling by powers of two keeps the larger square in range.
  const auto by_size = [&](double if_large) {
    return select(high > limit, x.like(if_large), select(high < 1 / limit, x.like(1 / if_large), x.like(1)));
  };
  const Expr a = high * by_size(1 / shift);
  const Expr b = low * by_size(1 / shift);
  const Expr length = sqrt(fma(a, a, b * b)) * by_size(shift);
  return select(equal(abs(x), infinity) | equal(abs(y), infinity), x.like(infinity), length);
}

}  // namespace rushlight::core
