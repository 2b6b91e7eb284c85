#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>

#include "runtime/support/error.h"
#include "runtime/support/small_vector.h"
#include "runtime/support/wrapping.h"

// A Size is an integer expression over the variables of a SizeSpace, such as `64 * ((h + 1) // 2)`. It does
// not convert to an integer, and comparing two gives a Condition, which does not convert to a bool. Code must
// say how it wants the answer: `proven`, `decide` or `expect`. So no size can be frozen without a guard.
//
// Most functions here have a twin for int64_t. A template over the number type then serves both the
// interpreter, at the speed of plain integers, and the compiler.

namespace rushlight::core {

struct Polynomial;

/// Thrown where code needs a plain integer, or an answer that no guard can back, of a size that varies.
class InexactSize : public Error {
 public:
  using Error::Error;
};

class Size {
 public:
  constexpr Size() = default;
  template <std::integral I>
  constexpr Size(I constant) : offset_(static_cast<int64_t>(constant)) {}
  constexpr Size(const Polynomial* terms, int64_t offset) : terms_(terms), offset_(offset) {}

  bool is_constant() const { return terms_ == nullptr; }
  /// Whether it is this constant. A size that varies is none.
  bool is(int64_t constant) const { return terms_ == nullptr && offset_ == constant; }
  /// Throws InexactSize if it varies.
  int64_t exact() const { return terms_ == nullptr ? offset_ : exact_after_simplifying(); }
  /// A usual value, for estimates of cost and for guesses. Nothing that must be right may rest on it.
  int64_t sample() const { return terms_ == nullptr ? offset_ : sample_of_terms(); }
  /// The same size, rewritten with all that the guards so far have established.
  Size simplified() const { return terms_ == nullptr ? *this : simplified_terms(); }

  /// It is `terms() + offset()`. The terms are interned, and null for a constant.
  const Polynomial* terms() const { return terms_; }
  int64_t offset() const { return offset_; }

 private:
  int64_t exact_after_simplifying() const;
  int64_t sample_of_terms() const;
  Size simplified_terms() const;

  const Polynomial* terms_ = nullptr;
  int64_t offset_ = 0;
};

template <class N>
using Numbers = SmallVector<N, 6>;
using Shape = Numbers<int64_t>;
using Sizes = Numbers<Size>;

inline Sizes sizes_of(const Shape& shape) { return {shape.begin(), shape.end()}; }
/// Throws InexactSize if one varies.
Shape exact(const Sizes& sizes);
Shape samples_of(const Sizes& sizes);
Sizes simplified(Sizes sizes);
bool are_constant(const Sizes& sizes);

/// Whether they are the same expression, and so equal for all sizes. Others may be equal too.
inline bool same(Size a, Size b) { return a.terms() == b.terms() && a.offset() == b.offset(); }
bool same(const Sizes& a, const Sizes& b);
size_t hash_of(Size size);

// Arithmetic. On constants it wraps around, as in script. Otherwise it is exact, and throws InexactSize if a
// coefficient overflows.

Size add_varying(Size a, Size b, int64_t factor_of_b);
Size multiply_varying(Size a, Size b);

inline Size operator+(Size a, Size b) {
  return a.is_constant() && b.is_constant() ? wrapping_add(a.offset(), b.offset()) : add_varying(a, b, 1);
}
inline Size operator-(Size a, Size b) {
  return a.is_constant() && b.is_constant() ? wrapping_sub(a.offset(), b.offset()) : add_varying(a, b, -1);
}
inline Size operator*(Size a, Size b) {
  return a.is_constant() && b.is_constant() ? wrapping_mul(a.offset(), b.offset()) : multiply_varying(a, b);
}
inline Size operator-(Size a) { return Size() - a; }
inline Size& operator+=(Size& a, Size b) { return a = a + b; }
inline Size& operator-=(Size& a, Size b) { return a = a - b; }
inline Size& operator*=(Size& a, Size b) { return a = a * b; }
inline Size wrapping_add(Size a, Size b) { return a + b; }
inline Size wrapping_sub(Size a, Size b) { return a - b; }
inline Size wrapping_mul(Size a, Size b) { return a * b; }

/// `b` must not be zero. If it varies, its sign is decided.
Size floor_div(Size a, Size b);
Size floor_mod(Size a, Size b);
/// These two need no guard: where the ranges do not tell, the result is an expression.
Size min_of(Size a, Size b);
Size max_of(Size a, Size b);
inline int64_t min_of(int64_t a, int64_t b) { return a < b ? a : b; }
inline int64_t max_of(int64_t a, int64_t b) { return a > b ? a : b; }
/// Decides the sign.
Size abs_of(Size a);
inline int64_t abs_of(int64_t a) { return a < 0 ? wrapping_sub(0, a) : a; }
Size product_of_all(const Sizes& sizes);

/// `a / b`, if `b` divides `a` as a polynomial, and so for all sizes. Nothing if `b` is 0.
std::optional<Size> exact_quotient(Size a, Size b);
inline bool divides(Size b, Size a) { return exact_quotient(a, b).has_value(); }

struct Division {
  Size quotient;
  Size remainder;
};
/// Long division of polynomials, for splitting a position into its coordinates. `a` is always
/// `quotient * b + remainder`. The remainder lies in [0, b) at the samples; a caller that needs that of all
/// sizes must prove it. `b` must be positive.
Division divide(Size a, Size b);

/// A comparison of two sizes that has not been answered.
struct [[nodiscard]] Condition {
  enum class Relation : uint8_t { Equal, NotEqual, Less, LessEqual };

  Size left;
  Relation relation;
  Size right;

  bool is_constant() const { return left.is_constant() && right.is_constant(); }
  bool holds_for(int64_t a, int64_t b) const {
    if (relation == Relation::Equal || relation == Relation::NotEqual)
      return (a == b) == (relation == Relation::Equal);
    return relation == Relation::Less ? a < b : a <= b;
  }
  bool holds_at_samples() const { return holds_for(left.sample(), right.sample()); }
};

inline Condition operator==(Size a, Size b) { return {a, Condition::Relation::Equal, b}; }
inline Condition operator!=(Size a, Size b) { return {a, Condition::Relation::NotEqual, b}; }
inline Condition operator<(Size a, Size b) { return {a, Condition::Relation::Less, b}; }
inline Condition operator<=(Size a, Size b) { return {a, Condition::Relation::LessEqual, b}; }
inline Condition operator>(Size a, Size b) { return b < a; }
inline Condition operator>=(Size a, Size b) { return b <= a; }
Condition operator!(const Condition& condition);

bool prove_varying(const Condition& condition);
bool decide_varying(const Condition& condition, bool is_expected);

/// True only if it holds for all sizes that the guards let through. False means "not known". It adds no
/// guard, so this is what the passes use.
inline bool proven(const Condition& condition) {
  return condition.is_constant() ? condition.holds_at_samples() : prove_varying(condition);
}
/// The answer for the sample call. Unless that is proven, a guard is recorded that it is the answer in every
/// call. Once partial evaluation has ended no guard can be added, and it throws InexactSize instead.
inline bool decide(const Condition& condition) {
  return condition.is_constant() ? condition.holds_at_samples() : decide_varying(condition, false);
}
/// Like `decide`, for a check whose failure is an error. The samples of sizes that come from data are only
/// guesses, so for those it answers true unless that is impossible.
inline bool expect(const Condition& condition) {
  return condition.is_constant() ? condition.holds_at_samples() : decide_varying(condition, true);
}
inline bool proven(bool holds) { return holds; }
inline bool decide(bool holds) { return holds; }
inline bool expect(bool holds) { return holds; }

/// Whether they are equal. It adds guards only if no pair is proven to differ.
bool decide_equal(const Sizes& a, const Sizes& b);
bool expect_equal(const Sizes& a, const Sizes& b);
inline bool decide_equal(const Shape& a, const Shape& b) { return a == b; }
inline bool expect_equal(const Shape& a, const Shape& b) { return a == b; }

/// Whether the size lies within [-most, most], behind a guard. It is for limits far above any real size, and
/// cheaper than `expect`, since nothing is learned from it.
bool stays_within(Size size, int64_t most);
inline bool stays_within(int64_t size, int64_t most) { return size >= -most && size <= most; }

inline int64_t sample_of(int64_t number) { return number; }
inline int64_t sample_of(Size size) { return size.sample(); }

/// "2 * n + 1".
std::string to_string(Size size);
/// "[2, n]".
std::string to_string(const Sizes& sizes);
std::string to_string(const Shape& shape);
std::string to_string(const Condition& condition);

}  // namespace rushlight::core

template <>
struct fmt::formatter<rushlight::core::Size> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(rushlight::core::Size size, format_context& context) {
    return fmt::format_to(context.out(), "{}", rushlight::core::to_string(size));
  }
};
