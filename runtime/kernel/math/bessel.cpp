// The Bessel functions of orders 0 and 1, and Airy's function. Each has a power series near 0, and an
// asymptotic form beyond.

#include <numbers>

#include "runtime/kernel/math/parts.h"
#include "runtime/kernel/math/polynomials.h"

namespace rushlight::core {
namespace {

using namespace math_parts;

/// A polynomial for each order and type.
struct ByOrder {
  std::span<const double> f32[2];
  std::span<const double> f64[2];

  Expr operator()(int order, Expr x) const { return polynomial(x, f32[order], f64[order]); }
};

#define BY_ORDER(name)                                      \
  ByOrder {                                                 \
    {polynomials::name##0_f32, polynomials::name##1_f32}, { \
      polynomials::name##0_f64, polynomials::name##1_f64    \
    }                                                       \
  }
constexpr ByOrder near_j = BY_ORDER(bessel_j);
constexpr ByOrder near_y = BY_ORDER(bessel_y);
constexpr ByOrder near_i = BY_ORDER(bessel_i);
constexpr ByOrder near_k = BY_ORDER(bessel_k);
constexpr ByOrder hankel_p = BY_ORDER(hankel_p);
constexpr ByOrder hankel_q = BY_ORDER(hankel_q);
constexpr ByOrder far_i = BY_ORDER(far_bessel_i);
constexpr ByOrder far_k = BY_ORDER(far_bessel_k);
#undef BY_ORDER

Expr times_half_power(int order, Expr x, Expr value) { return order == 0 ? value : value * x * 0.5; }

Expr first_kind_series(const ByOrder& series, int order, Expr x) {
  return times_half_power(order, x, fma(x * x, series(order, x * x), x.like(1)));
}

/// J and Y, for x of at least 4.
std::array<Expr, 2> far_waves(int order, Expr x) {
  const Expr inverse = 1 / x;
  const Expr t = fma(inverse, inverse, x.like(-polynomials::hankel_p0_center_f64));
  const Expr p = hankel_p(order, t);
  const Expr q = hankel_q(order, t) * inverse;
  // The phase is x less one or three eighths of a turn. Subtracting those would round it.
  const Expr sum = sin(x) + cos(x);
  const Expr difference = sin(x) - cos(x);
  const Expr cosine = order == 0 ? sum : difference;
  const Expr sine = order == 0 ? difference : -sum;
  const Expr height = sqrt(inverse) * std::numbers::inv_sqrtpi;
  return {fma(p, cosine, -q * sine) * height, fma(p, sine, q * cosine) * height};
}

/// exp(-|x|) I(x), for |x| of at least 8.
Expr far_scaled_i(int order, Expr x) {
  const Expr value = far_i(order, 1 / abs(x) - polynomials::far_bessel_i0_center_f64) / sqrt(abs(x));
  return order == 0 ? value : value ^ sign_bit_of(x);
}

Expr near_bessel_k(int order, Expr x) {
  if (order == 0) return fma(-log(x), first_kind_series(near_i, 0, x), near_k(0, x * x));
  const Expr pole = near_k(1, x * x) / abs(x);
  return select(equal(x, 0), pole, fma(log(x), first_kind_series(near_i, 1, x), pole));
}

/// exp(x) K(x), for x of at least 1.
Expr far_scaled_k(int order, Expr x) {
  return far_k(order, 1 / (x + 1) - polynomials::far_bessel_k0_center_f64) / sqrt(x + 1);
}

}  // namespace

Expr bessel_j(int order, Expr x) {
  const Expr far = far_waves(order, abs(x))[0];
  return select(abs(x) <= x.like(4), first_kind_series(near_j, order, x),
                order == 0 ? far : far ^ sign_bit_of(x));
}

Expr bessel_y(int order, Expr x) {
  const Expr product = log(x) * first_kind_series(near_j, order, x);
  const Expr near = fma(order == 0 ? product : product - 1 / x, x.like(2 * std::numbers::inv_pi),
                        times_half_power(order, x, near_y(order, x * x)));
  return select(equal(x, 0), x.like(-infinity), select(x > 4, far_waves(order, x)[1], near));
}

Expr bessel_i(int order, Expr x) {
  return select(abs(x) > 8, far_scaled_i(order, x) * exp(abs(x)), first_kind_series(near_i, order, x));
}

Expr scaled_bessel_i(int order, Expr x) {
  return select(abs(x) > 8, far_scaled_i(order, x), first_kind_series(near_i, order, x) * exp(-abs(x)));
}

Expr bessel_k(int order, Expr x) {
  return select(x > 1, far_scaled_k(order, x) * exp(-x), near_bessel_k(order, x));
}

Expr scaled_bessel_k(int order, Expr x) {
  return select(x > 1, far_scaled_k(order, x), near_bessel_k(order, x) * exp(x));
}

Expr airy_ai(Expr x) {
  const Expr root = sqrt(abs(x));
  const Expr phase = abs(x) * root * (2.0 / 3);
  const Expr t = 1 / (phase + 1) - polynomials::airy_decay_center_f64;
  const Expr decaying = exp(-phase) * polynomial(t, polynomials::airy_decay_f32, polynomials::airy_decay_f64);
  const Expr angle = select(x < 0, phase, x.like(0));
  const Expr waving = fma(cos(angle), polynomial(t, polynomials::airy_cos_f32, polynomials::airy_cos_f64),
                          sin(angle) * polynomial(t, polynomials::airy_sin_f32, polynomials::airy_sin_f64));
  // As in PyTorch, infinity gives NaN.
  const Expr far = select(x < 0, waving, decaying + (x - x)) / sqrt(root);
  return select(abs(x) > 2, far, polynomial(x, polynomials::airy_f32, polynomials::airy_f64));
}

}  // namespace rushlight::core
