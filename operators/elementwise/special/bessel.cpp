#include <cmath>
#include <numbers>

#include "operators/elementwise/special/functions.h"

namespace rushlight::core::special {
namespace {

using std::numbers::pi;

/// From here on, Hankel's expansion reaches full precision.
constexpr double far = 20;

/// The ratio of term k of Hankel's expansion to the one before.
double hankel_ratio(double order, int k, double x) {
  return (4 * order * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
}

double hankel_sum(double order, double x) {
  double term = 1;
  double sum = 1;
  for (int k = 1; k < 2 * far && std::abs(term) > negligible; ++k) sum += term *= hankel_ratio(order, k, x);
  return sum;
}

double bessel_i_by_series(int order, double x) {
  double term = order == 0 ? 1 : x / 2;
  double sum = term;
  for (int k = 1; std::abs(term) > std::abs(sum) * negligible; ++k)
    sum += term *= x * x / (4 * k * (k + order));
  return sum;
}

/// The power series. Since Ai'' = x Ai, each coefficient follows from the one three places before it.
double airy_by_series(double x) {
  constexpr double value_at_zero = 0.355028053887817239;
  constexpr double slope_at_zero = -0.258819403792806798;
  double first = value_at_zero;
  double second = slope_at_zero * x;
  double sum = 0;
  for (int power = 3; std::abs(first) + std::abs(second) > negligible; power += 3) {
    sum += first + second;
    first *= x * x * x / (power * (power - 1));
    second *= x * x * x / (power * (power + 1));
  }
  return sum;
}

/// Ai(-depth), by Hankel's expansion for order 1/3, summed up to its smallest term.
double airy_far_below(double depth, double phase) {
  double sums[] = {1, 0};
  double term = 1;
  for (int k = 1; k < 2 * phase && std::abs(term) > negligible; ++k) {
    term *= hankel_ratio(1.0 / 3, k, phase) * (k % 2 == 0 ? -1 : 1);
    sums[k % 2] += term;
  }
  return (std::cos(phase - pi / 4) * sums[0] - std::sin(phase - pi / 4) * sums[1]) /
         std::sqrt(pi * std::sqrt(depth));
}

}  // namespace

double scaled_bessel_i(int order, double x) {
  const double size = std::abs(x);
  if (size < far) return bessel_i_by_series(order, x) * std::exp(-size);
  return hankel_sum(order, -size) / std::sqrt(2 * pi * size) * (order == 1 && x < 0 ? -1 : 1);
}

double bessel_i(int order, double x) {
  return std::abs(x) < far ? bessel_i_by_series(order, x) : scaled_bessel_i(order, x) * std::exp(std::abs(x));
}

double scaled_bessel_k(double order, double x) {
  if (!(x > 0)) return x == 0 ? HUGE_VAL : NAN;
  if (x >= far) return hankel_sum(order, x) * std::sqrt(pi / (2 * x));
  if (x < 1e-10 && order == 0) return (std::numbers::ln2 - std::log(x) - std::numbers::egamma) * (1 + x);
  if (x < 1e-10 && order == 1) return 1 / x + 1;
  // The integral of exp(x - x cosh t) cosh(order t), on which the trapezoid rule converges exponentially.
  constexpr double step = 0.125;
  double sum = 0.5;
  for (double t = step, term = 1; term > sum * negligible; t += step) {
    const double half_sine = std::sinh(t / 2);
    sum += term = std::exp(-2 * x * half_sine * half_sine) * std::cosh(order * t);
  }
  return sum * step;
}

double airy_ai(double x) {
  if (!std::isfinite(x)) return NAN;
  const double phase = std::abs(x) * std::sqrt(std::abs(x)) * 2 / 3;
  if (x > 1) return std::sqrt(x / 3) / pi * scaled_bessel_k(1.0 / 3, phase) * std::exp(-phase);
  return x > -7 ? airy_by_series(x) : airy_far_below(-x, phase);
}

}  // namespace rushlight::core::special
