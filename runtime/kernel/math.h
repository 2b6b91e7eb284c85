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

Expr exp(Expr x);
Expr expm1(Expr x);
Expr log(Expr x);
/// Exact for powers of two.
Expr log2(Expr x);
Expr log1p(Expr x);
Expr tanh(Expr x);
Expr sigmoid(Expr x);
/// 1 + exp(-x). A kernel that also has the sigmoid of x computes it once.
Expr sigmoid_divisor(Expr x);
Expr erf(Expr x);
/// (1 + erf(x / sqrt(2))) / 2, with the absolute error of that sum.
Expr normal_cdf(Expr x);
Expr sin(Expr x);
Expr cos(Expr x);

// Shorter forms, for arguments that need no special care.
/// For a finite x that is at least the smallest normal number.
Expr log_of_ordinary(Expr x);
/// For |x| up to a few turns.
std::array<Expr, 2> sin_and_cos_of_small(Expr x);
/// The radius times the cosine and the sine, for an angle of at most a turn. The error is small beside the
/// radius, though not beside a result near zero.
std::array<Expr, 2> point_on_circle(Expr radius, Expr angle);

}  // namespace rushlight::core
