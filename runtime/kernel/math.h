#pragma once

#include "runtime/kernel/expr.h"

// Scalar functions over F32 and F64, built from plain instructions so that every tier gives the same
// bits. Special values follow C. docs/architecture.md states the errors that the tests hold them to.

namespace rushlight::core {

Expr is_nan(Expr x);
/// Integers too, as for `maximum` and `minimum`.
Expr abs(Expr x);
Expr copysign(Expr magnitude, Expr sign);
/// NaN if either is.
Expr maximum(Expr a, Expr b);
Expr minimum(Expr a, Expr b);

Expr sqrt(Expr x);
/// Exact, with the sign of a.
Expr fmod(Expr a, Expr b);
Expr hypot(Expr x, Expr y);
/// The exponent that C's frexp gives, in x's type.
Expr binary_exponent(Expr x);
/// x 2^exponent, rounded once, for a whole exponent of x's type.
Expr ldexp(Expr x, Expr exponent);

Expr exp(Expr x);
/// Exact for whole numbers.
Expr exp2(Expr x);
Expr expm1(Expr x);
Expr sinh(Expr x);
Expr cosh(Expr x);
Expr tanh(Expr x);
Expr sigmoid(Expr x);
/// 1 + exp(-x). A kernel that also has the sigmoid of x computes it once.
Expr sigmoid_divisor(Expr x);

Expr log(Expr x);
// These three are exact wherever the type can hold the result.
Expr log2(Expr x);
Expr log10(Expr x);
Expr pow(Expr x, Expr y);
Expr log1p(Expr x);
Expr asinh(Expr x);
Expr acosh(Expr x);
Expr atanh(Expr x);

Expr sin(Expr x);
Expr cos(Expr x);
Expr tan(Expr x);
Expr asin(Expr x);
Expr acos(Expr x);
Expr atan(Expr x);
Expr atan2(Expr y, Expr x);

Expr erf(Expr x);
Expr erfc(Expr x);
/// exp(x^2) erfc(x).
Expr erfcx(Expr x);
Expr erfinv(Expr y);
/// (1 + erf(x / sqrt(2))) / 2, with the absolute error of that sum.
Expr normal_cdf(Expr x);
/// The logarithm and the inverse of that function, with small relative errors.
Expr log_ndtr(Expr x);
Expr ndtri(Expr p);
/// For a negative x, the error is small beside the larger of 1 and lgamma(-x), though not beside a result
/// near zero.
Expr lgamma(Expr x);
/// Its first derivative, whose error is small beside the larger of 1 and the result.
Expr digamma(Expr x);
/// The second, for a positive x.
Expr trigamma(Expr x);

// The order is 0 or 1. Where a function oscillates, its error is small beside the height of its waves.
// Infinite arguments give what they give in PyTorch.
Expr bessel_j(int order, Expr x);
Expr bessel_y(int order, Expr x);
Expr bessel_i(int order, Expr x);
Expr bessel_k(int order, Expr x);
/// Times exp(-|x|).
Expr scaled_bessel_i(int order, Expr x);
/// Times exp(x).
Expr scaled_bessel_k(int order, Expr x);
Expr airy_ai(Expr x);

// Shorter forms, for arguments that need no special care.
/// For a finite x that is at least the smallest normal number.
Expr log_of_ordinary(Expr x);
/// For |x| up to a few turns.
std::array<Expr, 2> sin_and_cos_of_small(Expr x);
/// The radius times the cosine and the sine, for an angle of at most a turn. The error is small beside the
/// radius, though not beside a result near zero.
std::array<Expr, 2> point_on_circle(Expr radius, Expr angle);

}  // namespace rushlight::core
