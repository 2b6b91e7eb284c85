#pragma once

#include "operators/elementwise/complex/parts.h"

// Scalar functions of complex numbers, built from real ones. Both parts of every operand are present.
// On a branch cut, the sign of a zero picks the side, as in C.

namespace rushlight::core {

ComplexExpr operator+(ComplexExpr a, ComplexExpr b);
ComplexExpr operator-(ComplexExpr a, ComplexExpr b);
ComplexExpr operator*(ComplexExpr a, ComplexExpr b);
ComplexExpr operator/(ComplexExpr a, ComplexExpr b);
ComplexExpr operator-(ComplexExpr z);

namespace complex_math {

/// A product that takes two multiplications if `coefficient` is known to be real.
ComplexExpr scaled(ComplexExpr z, ComplexExpr coefficient);
ComplexExpr select(Expr condition, ComplexExpr if_true, ComplexExpr if_false);
Expr equal(ComplexExpr a, ComplexExpr b);

Expr abs(ComplexExpr z);
Expr angle(ComplexExpr z);
ComplexExpr polar(Expr length, Expr angle);
ComplexExpr conj(ComplexExpr z);
ComplexExpr sgn(ComplexExpr z);
ComplexExpr reciprocal(ComplexExpr z);
ComplexExpr sqrt(ComplexExpr z);
ComplexExpr rsqrt(ComplexExpr z);
ComplexExpr pow(ComplexExpr base, ComplexExpr exponent);

ComplexExpr exp(ComplexExpr z);
ComplexExpr exp2(ComplexExpr z);
ComplexExpr expm1(ComplexExpr z);
ComplexExpr log(ComplexExpr z);
ComplexExpr log2(ComplexExpr z);
ComplexExpr log10(ComplexExpr z);
ComplexExpr log1p(ComplexExpr z);
ComplexExpr sigmoid(ComplexExpr z);

ComplexExpr sin(ComplexExpr z);
ComplexExpr cos(ComplexExpr z);
ComplexExpr tan(ComplexExpr z);
ComplexExpr sinh(ComplexExpr z);
ComplexExpr cosh(ComplexExpr z);
ComplexExpr tanh(ComplexExpr z);
ComplexExpr asin(ComplexExpr z);
ComplexExpr acos(ComplexExpr z);
ComplexExpr atan(ComplexExpr z);
ComplexExpr asinh(ComplexExpr z);
ComplexExpr acosh(ComplexExpr z);
ComplexExpr atanh(ComplexExpr z);

}  // namespace complex_math
}  // namespace rushlight::core
