#include <cmath>
#include <numbers>

#include "operators/elementwise/special/functions.h"
#include "runtime/support/log_gamma.h"

namespace rushlight::core::special {
namespace {

using std::numbers::pi;

/// B2, B4 and so on.
constexpr double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};

/// For q > 0, by the Euler-Maclaurin formula.
double zeta_of_positive(double s, double q) {
  double sum = 0;
  // The remainder's series falls quickly once q is past this. For a large s, the terms vanish first.
  for (; q < 12 + s; q += 1) {
    const double term = std::pow(q, -s);
    sum += term;
    if (!(term > sum * negligible) && q < s) return sum;
  }
  const double first = std::pow(q, -s);
  double remainder = q / (s - 1) + 0.5;
  double factor = s / (2 * q);
  double order = 2;
  for (const double number : bernoulli) {
    remainder += number * factor;
    factor *= (s + order - 1) / q * ((s + order) / q) / ((order + 1) * (order + 2));
    order += 2;
  }
  return sum + first * remainder;
}

/// x^a e^-x / Gamma(a).
double gamma_density(double a, double x) { return std::exp(a * std::log(x) - x - log_gamma(a)); }

double lower_by_series(double a, double x) {
  double term = 1 / a;
  double sum = term;
  for (double below = a + 1; term > sum * negligible; below += 1) sum += term *= x / below;
  return sum * gamma_density(a, x);
}

/// Legendre's continued fraction, for x > a + 1, evaluated forwards by Lentz's method.
double upper_by_fraction(double a, double x) {
  double b = x + 1 - a;
  double c = HUGE_VAL;
  double d = 1 / b;
  double fraction = d;
  for (double k = 1; std::abs(c * d - 1) > 0x1p-50; k += 1) {
    b += 2;
    c = b + k * (a - k) / c;
    d = 1 / (b + k * (a - k) * d);
    fraction *= c * d;
  }
  return fraction * gamma_density(a, x);
}

/// The first term of Temme's uniform expansion. For a large a, the other two need sqrt(a) steps.
double tail_by_expansion(double a, double x, bool upper) {
  const double excess = (x - a) / a;
  const bool is_near = std::abs(excess) < 1e-4;
  const double eta = is_near ? excess * (1 - excess / 3 + excess * excess * 7 / 36)
                             : std::copysign(std::sqrt(2 * (excess - std::log1p(excess))), excess);
  const double correction = is_near ? eta / 12 - 1.0 / 3 : 1 / excess - 1 / eta;
  const double side = upper ? 1 : -1;
  return std::erfc(side * eta * std::sqrt(a / 2)) / 2 +
         side * correction * std::exp(-a * eta * eta / 2) / std::sqrt(2 * pi * a);
}

double incomplete_gamma(double a, double x, bool upper) {
  if (a < 0 || x < 0 || (a == 0 && !(x > 0)) || (std::isinf(a) && std::isinf(x))) return NAN;
  // As in PyTorch, these limits hold even if the other argument is NaN.
  if (x == 0 || std::isinf(a)) return upper ? 1 : 0;
  if (std::isinf(x) || (std::isinf(1 / a) && x > 0)) return upper ? 0 : 1;
  if (std::isnan(a) || std::isnan(x)) return NAN;
  if (a > 1e5) return tail_by_expansion(a, x, upper);
  const bool finds_upper = x > a + 1;
  const double tail = finds_upper ? upper_by_fraction(a, x) : std::fmin(lower_by_series(a, x), 1);
  return finds_upper == upper ? tail : 1 - tail;
}

}  // namespace

double zeta(double s, double q) {
  if (s == 1) return HUGE_VAL;
  if (s < 1 || std::isnan(q)) return NAN;
  // PyTorch does not take these limits.
  if (q == HUGE_VAL || (s == HUGE_VAL && q > 1)) return NAN;
  if (q > 0) return zeta_of_positive(s, q);
  if (q == std::floor(q)) return HUGE_VAL;
  if (s != std::floor(s)) return NAN;
  // The terms with a negative base are a difference of two sums, however many there are.
  const double fraction = q - std::floor(q);
  const double negatives = zeta_of_positive(s, std::ceil(q) - q) - zeta_of_positive(s, 1 - q);
  return zeta_of_positive(s, fraction) + (std::fmod(s, 2) == 0 ? negatives : -negatives);
}

double lower_gamma(double a, double x) { return incomplete_gamma(a, x, false); }
double upper_gamma(double a, double x) { return incomplete_gamma(a, x, true); }

}  // namespace rushlight::core::special
