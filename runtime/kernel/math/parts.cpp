#include "runtime/kernel/math/parts.h"

#include <cmath>
#include <numbers>

#include "runtime/kernel/math/polynomials.h"

namespace rushlight::core::math_parts {

Expr polynomial(Expr x, std::span<const double> coefficients) {
  Expr sum = x.like(coefficients.back());
  for (size_t power = coefficients.size() - 1; power-- > 0;) sum = fma(sum, x, x.like(coefficients[power]));
  return sum;
}

Expr polynomial(Expr x, std::span<const double> for_f32, std::span<const double> for_f64) {
  return polynomial(x, is_double(x) ? for_f64 : for_f32);
}

Rounded round_product(Expr x, double factor, double bias) {
  const double shifter = std::ldexp(1.5, fraction_bits(x)) + bias;
  const Expr shifted = fma(x, x.like(factor), x.like(shifter));
  return {shifted - shifter, bitcast(shifted)};
}

Exponential split_exponential(Expr x) {
  const Expr exponent = round_product(x, std::numbers::log2e).whole;
  const Expr r = fma(exponent, x.like(-ln2_low(x)), fma(exponent, x.like(-ln2_high(x)), x));
  return {exponent, fma(r * r, polynomial(r, polynomials::exp_f32, polynomials::exp_f64), r)};
}

ScaledExponential extended_exponential(Extended x) {
  const double reach = by_type(x.high, 110, 750);
  const Expr high = at_most(at_least(x.high, -reach), reach);
  const Expr low = select(abs(x.high) < reach, x.low, high.like(0));
  const Expr exponent = round_product(high, std::numbers::log2e).whole;
  const Expr lead = fma(exponent, high.like(-ln2_high(high)), high);
  const Expr rest = fma(exponent, high.like(-ln2_low(high)), low);
  const Expr r = lead + rest;
  const Expr sum = lead + 1;
  const Expr lost = (1 - sum) + lead + rest;
  return {exponent, sum + fma(r * r, polynomial(r, polynomials::exp_f32, polynomials::exp_f64), lost)};
}

}  // namespace rushlight::core::math_parts
