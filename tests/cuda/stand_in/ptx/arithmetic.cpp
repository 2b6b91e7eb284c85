// The instructions that compute within one type.

#include <algorithm>

#include "tests/cuda/stand_in/ptx/forms.h"

namespace stand_in::ptx {
namespace {

/// Integers compute as uint64_t, which wraps where a signed or a promoted type would overflow.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
template <class T>
using Wide = std::conditional_t<sizeof(T) == 2, std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>,
                                std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;

// clang-format off
template <class T> T same(T a) { return a; }
template <class T> T select(T a, T b, bool first) { return first ? a : b; }
template <class T> T add(T a, T b) { return Wrapping<T>(a) + Wrapping<T>(b); }
template <class T> T subtract(T a, T b) { return Wrapping<T>(a) - Wrapping<T>(b); }
template <class T> T multiply(T a, T b) { return Wrapping<T>(a) * Wrapping<T>(b); }
template <class T> T negate(T a) { return -Wrapping<T>(a); }

template <class T> T multiply_high(T a, T b) { return (__uint128_t(a) * __uint128_t(b)) >> 8 * sizeof(T); }
template <class T> Wide<T> multiply_wide(T a, T b) { return Wide<T>(a) * b; }
template <class T> T mad_low(T a, T b, T c) { return add(multiply(a, b), c); }
template <class T> T mad_high(T a, T b, T c) { return add(multiply_high(a, b), c); }
template <class T> Wide<T> mad_wide(T a, T b, Wide<T> c) { return add(multiply_wide(a, b), c); }
template <class T> T integer_abs(T a) { return a < 0 ? negate(a) : a; }
template <class T> T integer_min(T a, T b) { return std::min(a, b); }
template <class T> T integer_max(T a, T b) { return std::max(a, b); }

// Division never traps, and by zero its result is unspecified.
template <class T> bool is_minus_one(T a) { return std::is_signed_v<T> && a == T(-1); }
template <class T> T quotient(T a, T b) { return b == 0 ? T(poison) : is_minus_one(b) ? negate(a) : a / b; }
template <class T> T remainder(T a, T b) { return b == 0 ? T(poison) : is_minus_one(b) ? 0 : a % b; }

template <class T> T divide(T a, T b) { return a / b; }
template <class T> T reciprocal(T a) { return 1 / a; }
template <class T> T fused(T a, T b, T c) { return std::fma(a, b, c); }
template <class T> T root(T a) { return std::sqrt(a); }
template <class T> T float_abs(T a) { return std::abs(a); }

// A number wins over a NaN, and -0 is less than +0.
template <class T> bool precedes(T a, T b) { return a < b || (a == b && std::signbit(a)); }
template <class T> T float_min(T a, T b) { return std::isnan(b) || precedes(a, b) ? a : b; }
template <class T> T float_max(T a, T b) { return std::isnan(b) || precedes(b, a) ? a : b; }

template <class T> T both(T a, T b) { return a & b; }
template <class T> T either(T a, T b) { return a | b; }
template <class T> T differing(T a, T b) { return a ^ b; }
template <class T> T complement(T a) { return ~a; }
bool opposite(bool a) { return !a; }

template <class T> bool equal(T a, T b) { return a == b; }
template <class T> bool unequal(T a, T b) { return a < b || a > b; }
template <class T> bool less(T a, T b) { return a < b; }
template <class T> bool at_most(T a, T b) { return a <= b; }
template <class T> bool greater(T a, T b) { return a > b; }
template <class T> bool at_least(T a, T b) { return a >= b; }
template <class T> bool unordered(T a, T b) { return std::isunordered(a, b); }
template <class T, bool (*Compare)(T, T)> bool fails(T a, T b) { return !Compare(a, b); }
// clang-format on

/// The second operand with the sign of the first, the other way round from C.
template <class T>
T with_sign(T sign, T magnitude) {
  constexpr T sign_bit = T{1} << (8 * sizeof(T) - 1);
  return (sign & sign_bit) | (magnitude & ~sign_bit);
}

// An amount past the width shifts everything out; it is not taken modulo the width.
template <class T>
T shift_left(T a, Shift by) {
  return uint32_t(by) < 8 * sizeof(T) ? uint64_t{a} << uint32_t(by) : 0;
}

template <class T>
T shift_right(T a, Shift by) {
  if (uint32_t(by) < 8 * sizeof(T)) return a >> uint32_t(by);
  return std::is_signed_v<T> ? a >> (8 * sizeof(T) - 1) : 0;
}

/// The forms that move the bits of `type` as they are.
template <class Bits, Type::Kind Kind>
void define_moves() {
  constexpr Type type{Kind, 8 * sizeof(Bits)};
  static constexpr Form move{typed<same<Bits>>.run, {type, type}, 2};
  static constexpr Form choose{typed<select<Bits>>.run, {type, type, type, pred}, 4};
  define("mov", type, move);
  define("selp", type, choose);
}

template <class T>
void define_numeric() {
  constexpr Type type = type_of<T>();
  define("setp.eq", type, typed<equal<T>>);
  define("setp.ne", type, typed<unequal<T>>);
  define("setp.lt", type, typed<less<T>>);
  define("setp.le", type, typed<at_most<T>>);
  define("setp.gt", type, typed<greater<T>>);
  define("setp.ge", type, typed<at_least<T>>);
  if constexpr (std::is_signed_v<T>) define("neg", type, typed<negate<T>>);
}

template <class T>
void define_integer() {
  constexpr Type type = type_of<T>();
  define_moves<std::make_unsigned_t<T>, type.kind>();
  define_numeric<T>();
  define("add", type, typed<add<T>>);
  define("sub", type, typed<subtract<T>>);
  define("mul.lo", type, typed<multiply<T>>);
  define("mul.hi", type, typed<multiply_high<T>>);
  define("mad.lo", type, typed<mad_low<T>>);
  define("mad.hi", type, typed<mad_high<T>>);
  define("div", type, typed<quotient<T>>);
  define("rem", type, typed<remainder<T>>);
  define("min", type, typed<integer_min<T>>);
  define("max", type, typed<integer_max<T>>);
  define("shr", type, typed<shift_right<T>>);
  if constexpr (sizeof(T) < 8) {
    define("mul.wide", type, typed<multiply_wide<T>>);
    define("mad.wide", type, typed<mad_wide<T>>);
  }
  if constexpr (std::is_signed_v<T>) {
    define("abs", type, typed<integer_abs<T>>);
  } else {
    define("setp.lo", type, typed<less<T>>);
    define("setp.ls", type, typed<at_most<T>>);
    define("setp.hi", type, typed<greater<T>>);
    define("setp.hs", type, typed<at_least<T>>);
  }
}

template <class T>
void define_logic() {
  constexpr Type type = type_of<T, Type::Bits>();
  define("and", type, untyped<both<T>>);
  define("or", type, untyped<either<T>>);
  define("xor", type, untyped<differing<T>>);
}

template <class T>
void define_width() {
  define_integer<T>();
  define_integer<std::make_signed_t<T>>();
  constexpr Type type = type_of<T, Type::Bits>();
  define_moves<T, Type::Bits>();
  define_logic<T>();
  define("not", type, untyped<complement<T>>);
  define("shl", type, untyped<shift_left<T>>);
  define("shr", type, untyped<shift_right<T>>);
  define("setp.eq", type, untyped<equal<T>>);
  define("setp.ne", type, untyped<unequal<T>>);
}

// Without .rn, ptxas may contract a product and a sum, so those forms are left out.
template <class T, class Bits>
void define_float() {
  constexpr Type type = type_of<T>();
  define_moves<Bits, Type::Float>();
  define_numeric<T>();
  define("add.rn", type, typed<add<T>>);
  define("sub.rn", type, typed<subtract<T>>);
  define("mul.rn", type, typed<multiply<T>>);
  define("div.rn", type, typed<divide<T>>);
  define("rcp.rn", type, typed<reciprocal<T>>);
  define("fma.rn", type, typed<fused<T>>);
  define("mad.rn", type, typed<fused<T>>);
  define("sqrt.rn", type, typed<root<T>>);
  define("abs", type, typed<float_abs<T>>);
  define("min", type, typed<float_min<T>>);
  define("max", type, typed<float_max<T>>);
  define("copysign", type, FormOf<with_sign<Bits>>::template form<Type::Float>);
  define("setp.equ", type, typed<fails<T, unequal<T>>>);
  define("setp.neu", type, typed<fails<T, equal<T>>>);
  define("setp.ltu", type, typed<fails<T, at_least<T>>>);
  define("setp.leu", type, typed<fails<T, greater<T>>>);
  define("setp.gtu", type, typed<fails<T, at_most<T>>>);
  define("setp.geu", type, typed<fails<T, less<T>>>);
  define("setp.num", type, typed<fails<T, unordered<T>>>);
  define("setp.nan", type, typed<unordered<T>>);
}

}  // namespace

void define_arithmetic() {
  define_width<uint16_t>();
  define_width<uint32_t>();
  define_width<uint64_t>();
  define_float<float, uint32_t>();
  define_float<double, uint64_t>();
  define_logic<bool>();
  define("mov", pred, typed<same<bool>>);
  define("not", pred, typed<opposite>);
  // A global address is its own generic address.
  define("cvta.to.global", u64, typed<same<uint64_t>>);
}

}  // namespace stand_in::ptx
