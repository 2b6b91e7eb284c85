#pragma once

#include <limits>

#include "runtime/kernel/math.h"

// What the sources of the scalar functions share.

namespace rushlight::core::math_parts {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

inline bool is_double(Expr x) { return x.type() == DType::F64; }
inline double by_type(Expr x, double for_f32, double for_f64) { return is_double(x) ? for_f64 : for_f32; }
inline int fraction_bits(Expr x) { return is_double(x) ? 52 : 23; }
inline double exponent_bias(Expr x) { return by_type(x, 127, 1023); }

// The bound comes first, so that a NaN passes through.
inline Expr at_most(Expr x, double bound) { return apply(ScalarOp::Min, x.like(bound), x); }
inline Expr at_least(Expr x, double bound) { return apply(ScalarOp::Max, x.like(bound), x); }

inline Expr sign_bit_of(Expr x) { return x & x.like(-0.0); }
inline Expr is_whole(Expr x) { return equal(apply(ScalarOp::Trunc, x), x); }

/// The constant term comes first.
Expr polynomial(Expr x, std::span<const double> coefficients);
Expr polynomial(Expr x, std::span<const double> for_f32, std::span<const double> for_f64);

struct Rounded {
  Expr whole;
  Expr bits;  ///< Its lowest bits are those of `whole + bias` as an integer.
};

/// The whole number nearest to x * factor. The large addend pushes the fraction off the end.
Rounded round_product(Expr x, double factor, double bias = 0);

/// ln 2 as a sum whose first term has so few bits that multiples of it are exact.
inline double ln2_high(Expr x) { return by_type(x, 0x1.62e4p-1, 0x1.62e42fefa38p-1); }
inline double ln2_low(Expr x) { return by_type(x, 0x1.7f7d1cf79abcap-20, 0x1.ef35793c7673p-45); }

/// exp(x) = 2^exponent * (1 + excess).
struct Exponential {
  Expr exponent;
  Expr excess;
};

Exponential split_exponential(Expr x);

/// A number with more bits than its type has, as a sum whose second term is much the smaller.
struct Extended {
  Expr high;
  Expr low;
};

/// exp(x) = 2^exponent * mantissa, for any x. Before the mantissa is rounded, it is right to a quarter of a
/// unit in the last place.
struct ScaledExponential {
  Expr exponent;
  Expr mantissa;
};

ScaledExponential extended_exponential(Extended x);

}  // namespace rushlight::core::math_parts
