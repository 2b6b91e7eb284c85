#include "operators/elementwise/complex/math.h"

#include <limits>
#include <numbers>

#include "runtime/kernel/math.h"

namespace rushlight::core {

ComplexExpr operator+(ComplexExpr a, ComplexExpr b) { return {a.re + b.re, a.im + b.im}; }
ComplexExpr operator-(ComplexExpr a, ComplexExpr b) { return {a.re - b.re, a.im - b.im}; }
ComplexExpr operator-(ComplexExpr z) { return {-z.re, -z.im}; }

ComplexExpr operator*(ComplexExpr a, ComplexExpr b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/// Smith's method, which squares nothing that could overflow.
ComplexExpr operator/(ComplexExpr a, ComplexExpr b) {
  // If necessary, rotate both by a quarter turn, so that the divisor's real part is the larger one.
  const Expr turns = abs(b.re) < abs(b.im);
  const ComplexExpr top = complex_math::select(turns, {a.im, -a.re}, a);
  const ComplexExpr bottom = complex_math::select(turns, {b.im, -b.re}, b);
  const Expr by_zero = equal(bottom.re, 0) & equal(bottom.im, 0);
  const Expr ratio = bottom.im / bottom.re;
  const ComplexExpr above =
      complex_math::select(by_zero, a, {top.re + top.im * ratio, top.im - top.re * ratio});
  const Expr below = select(by_zero, ratio.like(0), bottom.re + bottom.im * ratio);
  return {above.re / below, above.im / below};
}

namespace complex_math {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

ComplexExpr wide(ComplexExpr z) { return cast(z, DType::C128); }
ComplexExpr as_type_of(ComplexExpr model, ComplexExpr z) { return cast(z, complex_dtype(model.re.type())); }
ComplexExpr times(ComplexExpr z, double factor) { return {z.re * factor, z.im * factor}; }
ComplexExpr times_i(ComplexExpr z) { return {-z.im, z.re}; }
ComplexExpr over_i(ComplexExpr z) { return {z.im, -z.re}; }
Expr is_zero(ComplexExpr z) { return core::equal(z.re, 0) & core::equal(z.im, 0); }

/// The product, except that a zero `factor` gives zero even for an infinite `size`.
Expr keeping_zero(Expr size, Expr factor) {
  return core::select(core::equal(factor, 0), factor * copysign(size.like(1), size), size * factor);
}

}  // namespace

ComplexExpr scaled(ComplexExpr z, ComplexExpr coefficient) {
  const Instruction& im = coefficient.im.builder().instruction(coefficient.im);
  if (im.op != ScalarOp::Constant || im.immediate != 0) return z * coefficient;
  return {z.re * coefficient.re, z.im * coefficient.re};
}

ComplexExpr select(Expr condition, ComplexExpr if_true, ComplexExpr if_false) {
  return {core::select(condition, if_true.re, if_false.re), core::select(condition, if_true.im, if_false.im)};
}

Expr equal(ComplexExpr a, ComplexExpr b) { return core::equal(a.re, b.re) & core::equal(a.im, b.im); }

Expr abs(ComplexExpr z) {
  if (z.re.type() == DType::F64) return core::hypot(z.re, z.im);
  // The squares of floats neither overflow nor vanish in float64.
  const ComplexExpr w = wide(z);
  const Expr length = cast(core::sqrt(fma(w.re, w.re, w.im * w.im)), DType::F32);
  const Expr is_infinite = core::equal(core::abs(z.re), infinity) | core::equal(core::abs(z.im), infinity);
  return core::select(is_infinite, length.like(infinity), length);
}

Expr angle(ComplexExpr z) { return atan2(z.im, z.re); }
ComplexExpr polar(Expr length, Expr angle) { return {length * core::cos(angle), length * core::sin(angle)}; }
ComplexExpr conj(ComplexExpr z) { return {z.re, -z.im}; }

ComplexExpr sgn(ComplexExpr z) {
  const Expr length = abs(z);
  return select(is_zero(z), {length, length}, {z.re / length, z.im / length});
}

ComplexExpr reciprocal(ComplexExpr z) { return ComplexExpr{z.re.like(1), z.re.like(0)} / z; }

ComplexExpr sqrt(ComplexExpr z) {
  const Expr size = core::abs(z.im);
  const Expr is_infinite = core::equal(size, infinity);
  const Expr larger = core::sqrt(core::abs(z.re) * 0.5 + abs(z) * 0.5);
  const Expr smaller = core::select(is_zero(z), size, size / larger * 0.5);
  const ComplexExpr root =
      select(is_infinite, {size, size}, select(z.re < 0, {smaller, larger}, {larger, smaller}));
  return {root.re, copysign(root.im, z.im)};
}

ComplexExpr rsqrt(ComplexExpr z) { return reciprocal(sqrt(z)); }

ComplexExpr pow(ComplexExpr base, ComplexExpr exponent) {
  const ComplexExpr power = as_type_of(base, exp(wide(exponent) * log(wide(base))));
  const Expr zero = base.re.like(0);
  return select(is_zero(exponent), {zero.like(1), zero},
                select(is_zero(base) & (exponent.re > 0), {zero, zero}, power));
}

ComplexExpr exp(ComplexExpr z) {
  const Expr length = core::exp(z.re);
  return {length * core::cos(z.im), keeping_zero(length, core::sin(z.im))};
}

ComplexExpr exp2(ComplexExpr z) { return as_type_of(z, exp(times(wide(z), std::numbers::ln2))); }

ComplexExpr expm1(ComplexExpr z) {
  const Expr half_sine = core::sin(z.im * 0.5);
  return {core::expm1(z.re) * core::cos(z.im) - half_sine * half_sine * 2, exp(z).im};
}

ComplexExpr log(ComplexExpr z) { return {cast(core::log(abs(wide(z))), z.re.type()), angle(z)}; }
ComplexExpr log2(ComplexExpr z) { return times(log(z), std::numbers::log2e); }
ComplexExpr log10(ComplexExpr z) { return times(log(z), std::numbers::log10e); }

ComplexExpr log1p(ComplexExpr z) {
  const ComplexExpr plain = log({z.re + 1, z.im});
  const Expr near_zero = core::log1p(z.re * (z.re + 2) + z.im * z.im) * 0.5;
  return {core::select(core::abs(z.re) + core::abs(z.im) < 0.5, near_zero, plain.re), plain.im};
}

ComplexExpr sigmoid(ComplexExpr z) {
  const ComplexExpr decay = exp(-z);
  return reciprocal({decay.re + 1, decay.im});
}

ComplexExpr sinh(ComplexExpr z) {
  return {core::sinh(z.re) * core::cos(z.im), keeping_zero(core::cosh(z.re), core::sin(z.im))};
}

ComplexExpr cosh(ComplexExpr z) {
  return {core::cosh(z.re) * core::cos(z.im), keeping_zero(core::sinh(z.re), core::sin(z.im))};
}

// This and the inverse functions follow Kahan, "Branch cuts for complex elementary functions".
ComplexExpr tanh(ComplexExpr z) {
  const ComplexExpr w = wide(z);
  const Expr tangent = core::tan(w.im);
  const Expr secant_squared = tangent * tangent + 1;
  // Past this the result is 1 or -1, and the squares would overflow.
  const Expr sine = core::sinh(minimum(maximum(w.re, w.re.like(-300)), w.re.like(300)));
  const Expr below = secant_squared * sine * sine + 1;
  return as_type_of(z, {secant_squared * core::sqrt(sine * sine + 1) * sine / below, tangent / below});
}

ComplexExpr sin(ComplexExpr z) { return over_i(sinh(times_i(z))); }
ComplexExpr cos(ComplexExpr z) { return cosh(times_i(z)); }
ComplexExpr tan(ComplexExpr z) { return over_i(tanh(times_i(z))); }

ComplexExpr asin(ComplexExpr z) {
  const ComplexExpr a = sqrt({1 - z.re, -z.im});
  const ComplexExpr b = sqrt({z.re + 1, z.im});
  return {atan2(z.re, (a * b).re), core::asinh((conj(a) * b).im)};
}

ComplexExpr acos(ComplexExpr z) {
  const ComplexExpr a = sqrt({1 - z.re, -z.im});
  const ComplexExpr b = sqrt({z.re + 1, z.im});
  return {atan2(a.re, b.re) * 2, core::asinh((conj(b) * a).im)};
}

ComplexExpr acosh(ComplexExpr z) {
  const ComplexExpr a = sqrt({z.re - 1, z.im});
  const ComplexExpr b = sqrt({z.re + 1, z.im});
  return {core::asinh((conj(a) * b).re), atan2(a.im, b.re) * 2};
}

ComplexExpr atanh(ComplexExpr z) {
  const ComplexExpr w = wide(z);
  const Expr x = core::abs(w.re);
  const Expr y_squared = w.im * w.im;
  const Expr re = core::log1p(x * 4 / ((1 - x) * (1 - x) + y_squared)) * 0.25;
  return as_type_of(z, {copysign(re, w.re), atan2(w.im * 2, (1 - x) * (x + 1) - y_squared) * 0.5});
}

ComplexExpr asinh(ComplexExpr z) { return over_i(asin(times_i(z))); }
ComplexExpr atan(ComplexExpr z) { return over_i(atanh(times_i(z))); }

}  // namespace complex_math
}  // namespace rushlight::core
