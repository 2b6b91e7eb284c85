// Logarithms, and the powers and inverse hyperbolic functions that are made of them.

#include <cmath>
#include <numbers>

#include "runtime/kernel/math/parts.h"
#include "runtime/kernel/math/polynomials.h"

namespace rushlight::core {
namespace {

using namespace math_parts;

/// x = 2^exponent * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2), and log(1 + f) = f + correction.
struct Logarithm {
  Expr exponent;
  Expr f;
  Expr correction;
};

/// For a normal, finite and positive x, whose exponent field counts from `bias`.
Logarithm split_logarithm(Expr x, Expr bias) {
  const int fraction = fraction_bits(x);
  const Expr bits = bitcast(x);
  const Expr lowest = bitcast(x.like(std::numbers::sqrt2 / 2));
  const Expr moved = bits + (bitcast(x.like(1)) - lowest);
  const Expr biased =
      cast(cast(apply(ScalarOp::ShiftRight, moved, bits.like(fraction)), DType::I32), x.type());
  const Expr f = bitcast((moved & bits.like(std::ldexp(1, fraction) - 1)) + lowest) - 1;
  // log(1 + f) = 2 atanh(s), and 2 s = f - s f keeps the rounding of s out of the leading term.
  const Expr s = f / (f + 2);
  const Expr square = s * s;
  const Expr tail = fma(square, polynomial(square, polynomials::log_f32, polynomials::log_f64), -f);
  return {biased - bias, f, s * tail};
}

Expr natural_logarithm(const Logarithm& parts) {
  const auto& [exponent, f, correction] = parts;
  return fma(exponent, f.like(ln2_high(f)), f + fma(exponent, f.like(ln2_low(f)), correction));
}

/// For every finite positive x.
Logarithm split_any_logarithm(Expr x) {
  const Expr subnormal = x < by_type(x, 0x1p-126, 0x1p-1022);
  const Expr bias = select(subnormal, x.like(exponent_bias(x) + 64), x.like(exponent_bias(x)));
  return split_logarithm(select(subnormal, x * 0x1p64, x), bias);
}

/// `value` is a logarithm of x if that is finite and positive.
Expr with_special_logarithms(Expr x, Expr value) {
  const Expr not_positive = select(equal(x, 0), x.like(-infinity), x.like(not_a_number));
  return select(x > 0, select(x < infinity, value, x), not_positive);
}

/// Exact if a is 0 or at least as large as b.
Extended extended_sum(Expr a, Expr b) {
  const Expr sum = a + b;
  return {sum, (a - sum) + b};
}

Extended extended_product(Extended a, Expr b) {
  const Expr product = a.high * b;
  return {product, fma(a.low, b, fma(a.high, b, -product))};
}

Extended extended_product(Extended a, Extended b) {
  const auto [high, low] = extended_product(a, b.high);
  return {high, fma(a.high, b.low, low)};
}

/// The constant `nearest + beyond` in x's type, where `nearest` is the double nearest to it.
Extended extended_constant(Expr x, double nearest, double beyond) {
  const double high = by_type(x, static_cast<float>(nearest), nearest);
  return {x.like(high), x.like(nearest - high + beyond)};
}

/// With about ten more bits than the type has, which is as many as a power's exponent can magnify.
Extended extended_logarithm(Expr x) {
  const auto [exponent, f, unused] = split_any_logarithm(x);
  const Extended divisor = extended_sum(x.like(2), f);
  const Expr inverse = 1 / divisor.high;
  const Expr s = f * inverse;
  const Expr s_low = fma(-s, divisor.low, fma(-s, divisor.high, f)) * inverse;
  const Expr square = s * s;
  const Extended cube = extended_product({square, fma(s, s, -square)}, s);
  const Extended two_thirds = extended_constant(x, 2.0 / 3, 0x1.5555555555555p-55);
  const Extended series =
      extended_sum(two_thirds.high,
                   fma(square, polynomial(square, polynomials::precise_log_f32, polynomials::precise_log_f64),
                       two_thirds.low));
  const Extended tail = extended_product(cube, series);
  const Extended of_fraction = extended_sum(s + s, tail.high);
  const Extended total = extended_sum(exponent * ln2_high(x), of_fraction.high);
  // 2 atanh(s) has the slope 2 / (1 - s^2).
  const Expr low = fma(s_low, fma(square, x.like(2), x.like(2)), tail.low) + of_fraction.low + total.low;
  return {total.high, fma(exponent, x.like(ln2_low(x)), low)};
}

/// log(2 x) where the square of x could overflow, and otherwise log1p(excess).
Expr inverse_hyperbolic(Expr x, Expr excess) {
  const Expr is_large = x > 1e8;
  return log1p(select(is_large, x - 1, excess)) + select(is_large, x.like(std::numbers::ln2), x.like(0));
}

}  // namespace

Expr log(Expr x) { return with_special_logarithms(x, natural_logarithm(split_any_logarithm(x))); }

Expr log_of_ordinary(Expr x) { return natural_logarithm(split_logarithm(x, x.like(exponent_bias(x)))); }

Expr log2(Expr x) {
  const auto [exponent, f, correction] = split_any_logarithm(x);
  return with_special_logarithms(x, fma(f + correction, x.like(std::numbers::log2e), exponent));
}

Expr log10(Expr x) {
  const auto [high, low] = extended_product(
      extended_logarithm(x), extended_constant(x, std::numbers::log10e, 0x1.95355baaafad3p-57));
  return with_special_logarithms(x, high + low);
}

Expr log1p(Expr x) {
  const Expr sum = x + 1;
  const Expr lost = (x - (sum - 1)) / sum;
  const Expr value = log(sum) + select(is_nan(lost), x.like(0), lost);
  return select(equal(sum, 1), x, value);
}

Expr pow(Expr x, Expr y) {
  const Expr size = abs(x);
  const auto [high, low] = extended_logarithm(size);
  const auto [exponent, mantissa] =
      extended_exponential(extended_product({with_special_logarithms(size, high), low}, y));
  const Expr unsigned_power = apply(ScalarOp::Scale, mantissa, exponent);
  // These are selections by conditions on y alone, so that a constant exponent leaves few of them.
  const Expr base = select(equal(abs(y), infinity), size, x);
  const Expr of_whole = select(is_whole(y * 0.5), unsigned_power, unsigned_power ^ sign_bit_of(x));
  const Expr of_fraction = select((x < 0) & (x > -infinity), x.like(not_a_number), unsigned_power);
  const Expr power = select(equal(base, 1), x.like(1), select(is_whole(y), of_whole, of_fraction));
  return select(equal(y, 0), x.like(1), power);
}

Expr asinh(Expr x) {
  const Expr size = abs(x);
  return copysign(inverse_hyperbolic(size, size + x * x / (sqrt(fma(x, x, x.like(1))) + 1)), x);
}

Expr acosh(Expr x) {
  return select(x < 1, x.like(not_a_number), inverse_hyperbolic(x, (x - 1) + sqrt(fma(x, x, x.like(-1)))));
}

Expr atanh(Expr x) { return copysign(log1p(abs(x) * 2 / (1 - abs(x))) * 0.5, x); }

}  // namespace rushlight::core
