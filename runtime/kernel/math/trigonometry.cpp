// The trigonometric functions and their inverses.

#include <cmath>
#include <numbers>

#include "runtime/kernel/math/parts.h"
#include "runtime/kernel/math/polynomials.h"

namespace rushlight::core {
namespace {

using namespace math_parts;

/// pi / 2 as a sum of three numbers of x's type.
std::span<const double> half_pi_terms(Expr x) {
  static constexpr double for_f32[] = {0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50};
  static constexpr double for_f64[] = {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
  return is_double(x) ? for_f64 : for_f32;
}

/// sin(x + quarter_turns * pi / 2), for as long as three terms of pi / 2 are enough.
Expr small_sine(Expr x, int quarter_turns) {
  const auto [turns, bits] = round_product(x, 2 / std::numbers::pi);
  Expr r = x;
  for (const double term : half_pi_terms(x)) r = fma(turns, x.like(-term), r);
  const Expr square = r * r;
  const Expr sin_r = fma(r * square, polynomial(square, polynomials::sin_f32, polynomials::sin_f64), r);
  const Expr cos_r = fma(square, polynomial(square, polynomials::cos_f32, polynomials::cos_f64), x.like(1));
  const Expr quadrant = quarter_turns == 0 ? bits : bits + quarter_turns;
  const Expr value = select(equal(quadrant & bits.like(1), 0), sin_r, cos_r);
  const Expr sign = apply(ScalarOp::ShiftLeft, quadrant & bits.like(2), bits.like(by_type(x, 30, 62)));
  return value ^ bitcast(sign);
}

Expr sine(Expr x, int quarter_turns, ScalarOp exact) {
  return apply(exact, x, small_sine(x, quarter_turns), abs(x) > by_type(x, 1e5, 1e9));
}

/// quarter_turns * pi / 2 - angle, with the bits of pi that the type cannot hold.
Expr turns_less(int quarter_turns, Expr angle) {
  const std::span<const double> terms = half_pi_terms(angle);
  return quarter_turns * terms[0] - (angle - quarter_turns * terms[1]);
}

/// For t between 0 and 1.
Expr small_atan(Expr t) {
  const Expr square = t * t;
  return fma(t * square, polynomial(square, polynomials::atan_f32, polynomials::atan_f64), t);
}

/// asin(|x|) for |x| up to a half, and otherwise acos(|x|) / 2.
Expr reduced_asin(Expr x) {
  const Expr is_large = abs(x) > 0.5;
  const Expr square = select(is_large, fma(abs(x), x.like(-0.5), x.like(0.5)), x * x);
  const Expr t = select(is_large, sqrt(square), abs(x));
  return fma(t * square, polynomial(square, polynomials::asin_f32, polynomials::asin_f64), t);
}

}  // namespace

Expr sin(Expr x) { return select(equal(x, 0), x, sine(x, 0, ScalarOp::SinWhere)); }
Expr cos(Expr x) { return sine(x, 1, ScalarOp::CosWhere); }
Expr tan(Expr x) { return sin(x) / cos(x); }

Expr asin(Expr x) {
  const Expr angle = reduced_asin(x);
  return copysign(select(abs(x) > 0.5, turns_less(1, angle + angle), angle), x);
}

Expr acos(Expr x) {
  const Expr angle = reduced_asin(x);
  const Expr near_an_end = select(x < 0, turns_less(2, angle + angle), angle + angle);
  return select(abs(x) > 0.5, near_an_end, turns_less(1, angle ^ sign_bit_of(x)));
}

Expr atan(Expr x) {
  const Expr is_steep = abs(x) > 1;
  const Expr angle = small_atan(select(is_steep, 1 / abs(x), abs(x)));
  return copysign(select(is_steep, turns_less(1, angle), angle), x);
}

Expr atan2(Expr y, Expr x) {
  const Expr is_steep = abs(y) > abs(x);
  const Expr low = select(is_steep, abs(x), abs(y));
  const Expr high = select(is_steep, abs(y), abs(x));
  // Two zeros or two infinities have no quotient.
  const Expr angle = small_atan(select(equal(low, high), cast(low > 0, x.type()), low / high));
  const Expr flat = select(bitcast(x) < 0, turns_less(2, angle), angle);
  return copysign(select(is_steep, turns_less(1, angle ^ sign_bit_of(x)), flat), y);
}

std::array<Expr, 2> sin_and_cos_of_small(Expr x) { return {small_sine(x, 0), small_sine(x, 1)}; }

// Half a turn changes only the two signs, so neither function has to choose between polynomials.
std::array<Expr, 2> point_on_circle(Expr radius, Expr angle) {
  const auto [turns, bits] = round_product(angle, std::numbers::inv_pi);
  Expr r = angle;
  for (const double term : half_pi_terms(angle).first(2)) r = fma(turns, r.like(-2 * term), r);
  const Expr square = r * r;
  const Expr sin_r =
      fma(r * square, polynomial(square, polynomials::half_turn_sin_f32, polynomials::half_turn_sin_f64), r);
  const Expr cos_r = fma(
      square, polynomial(square, polynomials::half_turn_cos_f32, polynomials::half_turn_cos_f64), r.like(1));
  const Expr signed_radius =
      radius ^ bitcast(apply(ScalarOp::ShiftLeft, bits, bits.like(by_type(r, 31, 63))));
  return {signed_radius * cos_r, signed_radius * sin_r};
}

}  // namespace rushlight::core
