// Exponentials, and the hyperbolic functions and sigmoid that are made of them.

#include <cmath>
#include <numbers>
#include <utility>

#include "runtime/kernel/math/parts.h"
#include "runtime/kernel/math/polynomials.h"

namespace rushlight::core {
namespace {

using namespace math_parts;

/// For x small enough that 2^exponent is finite.
Expr bounded_expm1(const Exponential& parts) {
  const Expr power = apply(ScalarOp::Scale, parts.excess.like(1), parts.exponent);
  return fma(power, parts.excess, power - 1);
}

// A recurrent layer has to wait for sigmoid and tanh in every step. So they do not call exp, but use these
// parts of it, which give shorter chains of instructions.

struct Power {
  Expr whole;
  Expr value;
};

/// The whole number nearest to x * factor, and 2^(whole + offset), which must be a normal number.
Power nearest_power(Expr x, double factor, int offset) {
  const auto [whole, bits] = round_product(x, factor, exponent_bias(x) + offset);
  return {whole, bitcast(apply(ScalarOp::ShiftLeft, bits, bits.like(fraction_bits(x))))};
}

/// The coefficients of factor * exp(scale * r), for |scale * r| <= ln(2) / 2. Scaling by powers of two is
/// exact.
std::vector<double> exponential_terms(Expr r, double factor, double scale) {
  const auto rest = is_double(r) ? std::span<const double>(polynomials::exp_f64) : polynomials::exp_f32;
  std::vector<double> terms{1, 1};
  terms.insert(terms.end(), rest.begin(), rest.end());
  for (double& term : terms) term *= std::exchange(factor, factor * scale);
  return terms;
}

/// For an x that is not negative. exp(x) / 2 is finite a little longer than exp(x).
Exponential split_growth(Expr x) { return split_exponential(at_most(x, by_type(x, 90, 711))); }
Expr half_of(const Exponential& parts) {
  return apply(ScalarOp::Scale, parts.excess + 1, parts.exponent - 1);
}

}  // namespace

Expr exp(Expr x) {
  const auto [exponent, excess] =
      split_exponential(at_most(at_least(x, by_type(x, -104, -746)), by_type(x, 89, 710)));
  return apply(ScalarOp::Scale, excess + 1, exponent);
}

Expr expm1(Expr x) {
  const Exponential parts =
      split_exponential(at_most(at_least(x, by_type(x, -18, -38)), by_type(x, 89, 710)));
  const Expr large = apply(ScalarOp::Scale, parts.excess + 1, parts.exponent);
  return copysign(select(x > 64, large, bounded_expm1(parts)), x);
}

Expr exp2(Expr x) {
  const Expr bounded = at_most(at_least(x, by_type(x, -151, -1076)), by_type(x, 129, 1025));
  const Expr whole = apply(ScalarOp::Round, bounded);
  const Expr fraction = bounded - whole;
  const Expr r = fraction * std::numbers::ln2;
  const Expr curve = r * r * polynomial(r, polynomials::exp_f32, polynomials::exp_f64);
  return apply(ScalarOp::Scale, fma(fraction, x.like(std::numbers::ln2), curve) + 1, whole);
}

Expr sinh(Expr x) {
  const Exponential parts = split_growth(abs(x));
  const Expr grown = bounded_expm1(parts);
  return copysign(select(abs(x) > 20, half_of(parts), (grown + grown / (grown + 1)) * 0.5), x);
}

Expr cosh(Expr x) {
  const Expr half = half_of(split_growth(abs(x)));
  // The bound keeps the quotient from being subnormal, which would be slow.
  return half + 0.25 / at_most(half, 1e18);
}

Expr tanh(Expr x) {
  const Expr size = at_most(abs(x), by_type(x, 10, 20));
  const auto [whole, power] = nearest_power(size, 2 * std::numbers::log2e, 0);
  // One term of ln 2 is enough: the larger its multiple, the less the result depends on it.
  const Expr r = fma(whole, x.like(-std::numbers::ln2 / 2), size);
  const std::vector<double> terms = exponential_terms(r, 0.5, 2);
  const Expr half_excess = fma(polynomial(r, std::span(terms).subspan(2)) * r, r, r);
  const Expr half_expm1 = fma(power, half_excess, fma(power, x.like(0.5), x.like(-0.5)));
  return (half_expm1 | (x & x.like(-0.0))) / (half_expm1 + 1);
}

Expr sigmoid(Expr x) { return 1 / sigmoid_divisor(x); }

Expr sigmoid_divisor(Expr x) {
  const Expr bounded = at_most(at_least(x, by_type(x, -89, -710)), by_type(x, 20, 40));
  // The whole power could overflow before exp(-x) does.
  const auto [whole, half_power] = nearest_power(bounded, -std::numbers::log2e, -1);
  const Expr r = fma(whole, x.like(ln2_low(x)), fma(whole, x.like(ln2_high(x)), bounded));
  return fma(half_power, polynomial(r, exponential_terms(r, 2, -1)), x.like(1));
}

}  // namespace rushlight::core
