#include <cmath>

#include "operators/elementwise/special/functions.h"
#include "runtime/support/error.h"

namespace rushlight::core::special {
namespace {

constexpr double highest_degree = 1 << 20;

[[noreturn, gnu::noinline]] void refuse_degree(double degree) {
  refuse("a polynomial's degree may be at most {}, but is {}", highest_degree, degree);
}

/// A three-term recurrence from 1 and `first`. `next(k, current, previous)` gives the polynomial of degree k
/// + 1.
template <class Next>
double climb(double degree, double first, Next next) {
  if (!(degree > -1)) return 0;
  if (degree < 1) return 1;
  double previous = 1;
  double current = first;
  const auto steps = static_cast<int>(std::min(degree, highest_degree));
  for (int k = 1; k < steps && !std::isnan(current); ++k) {
    const double following = next(k, current, previous);
    previous = current;
    current = following;
  }
  if (degree >= highest_degree + 1 && !std::isnan(current)) refuse_degree(degree);
  return current;
}

/// For x in [0, 1] and a whole n.
double chebyshev_by_angle(Chebyshev kind, double x, double n) {
  const double angle = std::acos(x);
  switch (kind) {
    case Chebyshev::T: return std::cos(n * angle);
    case Chebyshev::U: return x == 1 ? n + 1 : std::sin((n + 1) * angle) / std::sin(angle);
    case Chebyshev::V: return std::cos((n + 0.5) * angle) / std::cos(angle / 2);
    default: return x == 1 ? 2 * n + 1 : std::sin((n + 0.5) * angle) / std::sin(angle / 2);
  }
}

}  // namespace

double chebyshev(Chebyshev kind, double x, double degree) {
  if (degree > 16 && std::abs(x) <= 1) {
    const double n = std::trunc(degree);
    if (x >= 0) return chebyshev_by_angle(kind, x, n);
    const Chebyshev mirrored = kind == Chebyshev::V   ? Chebyshev::W
                               : kind == Chebyshev::W ? Chebyshev::V
                                                      : kind;
    return chebyshev_by_angle(mirrored, -x, n) * (std::fmod(n, 2) == 0 ? 1 : -1);
  }
  const double firsts[] = {x, 2 * x, 2 * x - 1, 2 * x + 1};
  return climb(degree, firsts[static_cast<int>(kind)],
               [x](double /*k*/, double current, double previous) { return 2 * x * current - previous; });
}

double hermite_h(double x, double degree) {
  return climb(degree, 2 * x,
               [x](double k, double current, double previous) { return 2 * (x * current - k * previous); });
}

double hermite_he(double x, double degree) {
  return climb(degree, x,
               [x](double k, double current, double previous) { return x * current - k * previous; });
}

double laguerre(double x, double degree) {
  return climb(degree, 1 - x, [x](double k, double current, double previous) {
    return ((2 * k + 1 - x) * current - k * previous) / (k + 1);
  });
}

double legendre(double x, double degree) {
  return climb(degree, x, [x](double k, double current, double previous) {
    return ((2 * k + 1) * x * current - k * previous) / (k + 1);
  });
}

}  // namespace rushlight::core::special
