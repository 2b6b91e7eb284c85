// The error function with its relatives and inverses, and the logarithm of the gamma function with its
// derivatives.

#include <cmath>
#include <numbers>

#include "runtime/kernel/math/parts.h"
#include "runtime/kernel/math/polynomials.h"

namespace rushlight::core {
namespace {

using namespace math_parts;

/// exp(x^2) erfc(x), for an x that is not negative.
Expr decaying_erfcx(Expr x) {
  const Expr bounded = at_most(x, 1e30);
  const Expr u = bounded / (bounded + 3);
  const Expr t = u - by_type(x, polynomials::erfcx_center_f32, polynomials::erfcx_center_f64);
  return fma(u, polynomial(t, polynomials::erfcx_f32, polynomials::erfcx_f64), x.like(0.5)) / (x + 0.5);
}

/// factor * exp(sign * x^2). The exponential would magnify the rounding of the square.
Expr times_exp_of_square(Expr factor, double sign, Expr x) {
  const Expr signed_x = x * sign;
  const Expr square = signed_x * x;
  const auto [exponent, mantissa] = extended_exponential({square, fma(signed_x, x, -square)});
  return apply(ScalarOp::Scale, mantissa * factor, exponent);
}

/// erfinv(y) / y, given w = -log(1 - y^2) for a y that the type can tell from 1.
Expr erfinv_ratio(Expr w) {
  const Expr root = sqrt(w + 6);
  const Expr t = 1 / root - by_type(w, polynomials::erfinv_center_f32, polynomials::erfinv_center_f64);
  return polynomial(t, polynomials::erfinv_f32, polynomials::erfinv_f64) * root;
}

/// The same for larger w.
Expr erfinv_tail_ratio(Expr w) {
  const Expr t = 1 / sqrt(sqrt(w)) -
                 by_type(w, polynomials::erfinv_tail_center_f32, polynomials::erfinv_tail_center_f64);
  return polynomial(t, polynomials::erfinv_tail_f32, polynomials::erfinv_tail_f64) * sqrt(w);
}

/// For an x that is not negative. A small one is moved next to 2, by Gamma(x + 1) = x Gamma(x).
Expr positive_lgamma(Expr x) {
  const Expr whole = apply(ScalarOp::Round, x);
  const Expr t = x - whole;
  Expr factors = select(whole < 1, fma(x, x, x), select(whole < 2, x, x.like(1)));
  for (int step = 1; step <= 4; ++step) factors = select(whole > step + 1, factors * (x - step), factors);
  const Expr is_large = x > 6.5;
  const Expr logarithm = log(select(is_large, x, factors));
  const Expr small = fma(t, polynomial(t, polynomials::lgamma_f32, polynomials::lgamma_f64),
                         select(whole < 2, -logarithm, logarithm));
  const Expr inverse = 1 / at_most(x, 1e18);
  const Expr remainder =
      fma(inverse, polynomial(inverse * inverse, polynomials::stirling_f32, polynomials::stirling_f64),
          x.like(0.41893853320467274));  // (log(2 pi) - 1) / 2.
  return select(is_large, fma(x - 0.5, logarithm - 1, remainder), small);
}

/// After so many steps of a recurrence, the asymptotic series of the gamma function's derivatives are short.
int gamma_steps(Expr x) { return is_double(x) ? 10 : 4; }

/// The sum of B(2 k) z^(k - 1) from k = 1, with each term divided by 2 k if `is_integrated`.
Expr bernoulli_series(Expr z, bool is_integrated) {
  std::vector<double> terms{1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                            5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
  terms.resize(is_double(z) ? 8 : 4);
  for (size_t k = 1; is_integrated && k <= terms.size(); ++k) terms[k - 1] /= 2 * static_cast<double>(k);
  return polynomial(z, terms);
}

}  // namespace

Expr erf(Expr x) {
  const Expr size = abs(x);
  const Expr near_zero = fma(size, polynomial(x * x, polynomials::erf_f32, polynomials::erf_f64), size);
  const Expr beyond = at_least(at_most(size - 1, by_type(x, 3, 5)), 0);
  const auto [exponent, excess] =
      split_exponential(polynomial(beyond, polynomials::erfc_f32, polynomials::erfc_f64));
  return copysign(select(size < 1, near_zero, 1 - apply(ScalarOp::Scale, excess + 1, exponent)), x);
}

Expr normal_cdf(Expr x) {
  if (is_double(x)) return (erf(x * (std::numbers::sqrt2 / 2)) + 1) * 0.5;
  // With only an absolute error to meet, one formula serves where erf needs two.
  const Expr power = polynomial(at_most(abs(x), 5.7), polynomials::normal_tail_f32);
  const Expr whole = apply(ScalarOp::Round, power);
  const Expr r = power - whole;
  const Expr tail = apply(ScalarOp::Scale, fma(r, polynomial(r, polynomials::exp2_f32), x.like(1)), whole);
  return ((0.5 - tail) ^ (x & x.like(-0.0))) + 0.5;
}

Expr erfc(Expr x) {
  // Past the bound the result is 0, and the factor would be too small to scale.
  const Expr size = at_most(abs(x), 30);
  const Expr tail = times_exp_of_square(decaying_erfcx(size), -1, size);
  return select(x < 0, 2 - tail, tail);
}

Expr erfcx(Expr x) {
  const Expr decaying = decaying_erfcx(abs(x));
  return select(x < 0, times_exp_of_square(x.like(2), 1, x) - decaying, decaying);
}

Expr log_ndtr(Expr x) {
  const Expr size = abs(x) * (std::numbers::sqrt2 / 2);
  const Expr below = fma(x * -0.5, x, log(decaying_erfcx(size) * 0.5));
  return select(x < 0, below, log1p(erfc(size) * -0.5));
}

Expr erfinv(Expr y) {
  const Expr gap = fma(-y, y, y.like(1));
  const Expr at_the_ends = select(equal(gap, 0), y.like(infinity), y.like(not_a_number));
  return y * select(gap > 0, erfinv_ratio(-log_of_ordinary(gap)), at_the_ends);
}

Expr ndtri(Expr p) {
  const Expr w = -log(p * 4 * (1 - p));
  const Expr ratio = select(w > by_type(p, 16, 36), erfinv_tail_ratio(w), erfinv_ratio(w));
  return (p - 0.5) * (2 * std::numbers::sqrt2) * select(equal(w, infinity), w, ratio);
}

Expr digamma(Expr x) {
  const Expr positive = select(x < 0, 1 - x, x);
  const Expr inverse = 1 / (at_most(positive, 1e18) + gamma_steps(x));
  Expr sum = inverse * fma(inverse, bernoulli_series(inverse * inverse, true), x.like(0.5));
  for (int step = gamma_steps(x) - 1; step > 0; --step) sum = sum + 1 / (positive + step);
  const Expr of_positive = log(positive + gamma_steps(x)) - (sum + 1 / positive);
  const auto [sine, cosine] = sin_and_cos_of_small((x - apply(ScalarOp::Round, x)) * std::numbers::pi);
  const Expr reflected = of_positive - cosine * std::numbers::pi / sine;
  return select(x < 0, select(is_whole(x), x.like(not_a_number), reflected), of_positive);
}

Expr trigamma(Expr x) {
  const Expr inverse = 1 / (x + gamma_steps(x));
  const Expr square = inverse * inverse;
  Expr sum = fma(square, fma(inverse, bernoulli_series(square, false), x.like(0.5)), inverse);
  for (int step = gamma_steps(x) - 1; step >= 0; --step) sum = sum + 1 / ((x + step) * (x + step));
  return sum;
}

Expr lgamma(Expr x) {
  const Expr size = abs(x);
  const Expr of_size = positive_lgamma(size);
  // Gamma(x) Gamma(-x) = -pi / (x sin(pi x)). Very near 0, the two have the same size.
  const Expr sine = sin_and_cos_of_small(abs(x - apply(ScalarOp::Round, x)) * std::numbers::pi)[0];
  const Expr reflected = -log(size * sine * std::numbers::inv_pi) - of_size;
  return select(x < -0x1p-60, select(is_whole(x), x.like(infinity), reflected), of_size);
}

}  // namespace rushlight::core
