// The forms of cvt.

#include <algorithm>
#include <limits>

#include "tests/cuda/stand_in/ptx/forms.h"

namespace stand_in::ptx {
namespace {

double widen(Half half) {
  const int exponent = half.bits >> 10 & 31, fraction = half.bits & 1023;
  const double special = fraction == 0 ? INFINITY : NAN;
  const double magnitude = exponent == 31  ? special
                           : exponent == 0 ? std::ldexp(fraction, -24)
                                           : std::ldexp(1024 + fraction, exponent - 25);
  return half.bits >> 15 ? -magnitude : magnitude;
}

/// Exact, but for 64-bit integers that are far beyond the range of a half.
template <class T>
double widen(T value) {
  return static_cast<double>(value);
}

Half nearest_half(double value) {
  if (std::isnan(value)) return {0x7fff};
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::min(std::abs(value), 65536.0);
  const int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
  // The leading bit, and a carry out of the fraction, add to the exponent field.
  const int significand = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return {static_cast<uint16_t>(sign | (((exponent + 14) << 10) + significand))};
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, Half>)
    return nearest_half(widen(value));
  else if constexpr (std::is_same_v<From, Half>)
    return static_cast<To>(widen(value));
  else
    return static_cast<To>(value);
}

template <class To, class From>
To saturate(double whole) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(whole))
    return sizeof(From) == 8 || sizeof(To) == 8 ? To(uint64_t{1} << (8 * sizeof(To) - 1)) : 0;
  if (whole <= static_cast<double>(Limits::min())) return Limits::min();
  if (whole >= static_cast<double>(Limits::max())) return Limits::max();
  return static_cast<To>(whole);
}

// clang-format off
double to_even(double value) { return std::nearbyint(value); }
double to_zero(double value) { return std::trunc(value); }
double down(double value) { return std::floor(value); }
double up(double value) { return std::ceil(value); }
// clang-format on

template <class To, class From, double (*Round)(double)>
To round_to_integer(From value) {
  if constexpr (std::is_integral_v<To>)
    return saturate<To, From>(Round(widen(value)));
  else
    return convert<To>(Round(widen(value)));
}

template <class To, class From>
void define_conversion() {
  const auto add = [](const char* stem, const Form& form) {
    define(stem + form.types[0].name(), form.types[1], form);
  };
  constexpr bool from_float = !std::is_integral_v<From>, to_float = !std::is_integral_v<To>;
  if constexpr (from_float && (!to_float || std::is_same_v<To, From>)) {
    add("cvt.rni", typed<round_to_integer<To, From, to_even>>);
    add("cvt.rzi", typed<round_to_integer<To, From, to_zero>>);
    add("cvt.rmi", typed<round_to_integer<To, From, down>>);
    add("cvt.rpi", typed<round_to_integer<To, From, up>>);
  }
  if constexpr (to_float || !from_float) {
    // A rounding modifier is required where it could matter and illegal elsewhere.
    const bool rounds = to_float && (!from_float || sizeof(To) < sizeof(From));
    add(rounds ? "cvt.rn" : "cvt", typed<convert<To, From>>);
  }
}

template <class... Types>
struct Between {
  template <class To>
  static void define_to() {
    (define_conversion<To, Types>(), ...);
  }
  static void define_all() { (define_to<Types>(), ...); }
};

/// Ties round away from zero.
uint32_t to_tf32(float value) {
  return std::isnan(value) ? 0x7fff'e000 : (std::bit_cast<uint32_t>(value) + 0x1000) & ~0x1fffu;
}

}  // namespace

float value_of(Half half) { return convert<float>(half); }

void define_conversions() {
  define("cvt.rna.tf32", type_of<float>(), untyped<to_tf32>);
  Between<uint8_t, uint16_t, uint32_t, uint64_t, int8_t, int16_t, int32_t, int64_t, Half, float,
          double>::define_all();
}

}  // namespace stand_in::ptx
