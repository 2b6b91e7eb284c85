#include <cmath>
#include <numbers>

#include "operators/elementwise/special/functions.h"

namespace rushlight::core::special {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

/// For |y| up to a half. Halley's method triples the digits of the series' first two terms each time.
double erfinv_near_zero(double y) {
  const double first = y / (2 * inv_sqrtpi);
  double x = first + first * first * first / 3;
  for (int step = 0; step < 2; ++step) {
    const double miss = (std::erf(x) - y) / (2 * inv_sqrtpi * std::exp(-x * x));
    x -= miss / (1 + x * miss);
  }
  return std::copysign(x, y);
}

/// For p up to a quarter. Newton's method works on the logarithm, which does not underflow.
double ndtri_of_tail(double p) {
  if (p == 0) return -HUGE_VAL;
  const double wanted = std::log(p);
  // Abramowitz and Stegun 26.2.22, which is good to 3e-3.
  const double t = std::sqrt(-2 * wanted);
  double x = (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t)) - t;
  for (int step = 0; step < 3; ++step) {
    const double scaled = erfcx(-x / sqrt2);
    x -= (std::log(scaled / 2) - x * x / 2 - wanted) * scaled / (sqrt2 * inv_sqrtpi);
  }
  return x;
}

}  // namespace

double erfcx(double x) {
  if (x < -27) return HUGE_VAL;
  if (x < 25) {
    // exp would magnify the rounding of the square.
    const double square = x * x;
    return std::exp(square) * std::erfc(x) * (1 + std::fma(x, x, -square));
  }
  double term = 1;
  double sum = 1;
  for (int odd = 1; odd < 16; odd += 2) sum += term *= -odd / (2 * x * x);
  return sum * inv_sqrtpi / x;
}

double erfinv(double y) {
  if (!(std::abs(y) <= 1)) return NAN;
  if (std::abs(y) <= 0.5) return erfinv_near_zero(y);
  return std::copysign(ndtri_of_tail((1 - std::abs(y)) / 2) / sqrt2, y);
}

double log_ndtr(double x) {
  if (x < -1) return std::log(erfcx(-x / sqrt2) / 2) - x * (x / 2);
  return std::log1p(-std::erfc(x / sqrt2) / 2);
}

double ndtri(double p) {
  if (!(p >= 0 && p <= 1)) return NAN;
  if (p < 0.25) return ndtri_of_tail(p);
  return p > 0.75 ? -ndtri_of_tail(1 - p) : sqrt2 * erfinv_near_zero(2 * p - 1);
}

}  // namespace rushlight::core::special
