#pragma once

#include <cstdint>

// Special functions of two doubles, for the operators that have no generated code.
// Poles and arguments outside a domain give what they give in PyTorch.

namespace rushlight::core::special {

/// A term of a series that is this small beside the sum no longer changes it.
inline constexpr double negligible = 0x1p-55;

// gamma.cpp
/// Hurwitz's: the sum of (q + k)^-s over k from 0.
double zeta(double s, double q);
/// The regularized incomplete gamma functions P and Q.
double lower_gamma(double a, double x);
double upper_gamma(double a, double x);

// orthogonal.cpp. A degree is truncated, and a negative one gives 0.
enum class Chebyshev : uint8_t { T, U, V, W };
double chebyshev(Chebyshev kind, double x, double degree);
/// The physicists' H and the probabilists' He.
double hermite_h(double x, double degree);
double hermite_he(double x, double degree);
double laguerre(double x, double degree);
double legendre(double x, double degree);

}  // namespace rushlight::core::special
