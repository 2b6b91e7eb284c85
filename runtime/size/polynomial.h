#pragma once

#include <boost/container/small_vector.hpp>
#include <limits>
#include <string>
#include <vector>

#include "runtime/size/size.h"

// What a Size is made of: a polynomial with integer coefficients over atoms. Sums and products have one
// normal form, so equal polynomials are one object.

namespace rushlight::core {

class SizeSpace;

/// The numbers of the atoms in a product, highest first. One may repeat.
using Monomial = boost::container::small_vector<uint32_t, 4>;

struct Term {
  Monomial atoms;
  int64_t coefficient;

  friend bool operator==(const Term&, const Term&) = default;
  friend bool operator<(const Term& a, const Term& b) {
    return a.atoms != b.atoms ? a.atoms < b.atoms : a.coefficient < b.coefficient;
  }
};

/// In descending order of their monomials, which is an order that long division can use. None is zero.
using Terms = std::vector<Term>;

/// Both ends belong to it. The extremes of int64_t mean that there is no bound.
struct Range {
  static constexpr int64_t lowest = std::numeric_limits<int64_t>::min();
  static constexpr int64_t highest = std::numeric_limits<int64_t>::max();

  int64_t least = lowest;
  int64_t most = highest;

  Range meet(Range other) const { return {max_of(least, other.least), min_of(most, other.most)}; }
};

struct Polynomial {
  SizeSpace* space;
  const Terms* terms;  ///< Without a constant term.
  size_t number;       ///< In the order of creation.
  int stage;           ///< The latest of its atoms'.
  bool is_guessed;     ///< Whether any atom is.

  /// What is known of it. Each holds until the space learns something new.
  struct Cache {
    uint64_t knowledge = 0;
    std::optional<Size> simplified{};
    std::optional<Range> bounds{};
  };
  mutable Cache cache{};
};

/// What a polynomial cannot express. Remainders, minima and maxima are written with these: `a % b` is
/// `a - b * (a // b)`, and `max(a, b)` is `b + max(a - b, 0)`.
struct Atom {
  enum class Kind : uint8_t {
    Variable,
    Quotient,  ///< `left // right`, where `right` is positive.
    Ramp,      ///< `max(left, 0)`.
    /// Computed like a Quotient, but otherwise treated as a variable. Once `n` is known to be even, it is
    /// replaced by twice such a factor.
    Factor,
  };

  Kind kind = Kind::Variable;
  Size left{}, right{};
  /// The run-time point from which its value is known; see SizeSpace.
  int stage = 0;
  /// Its sample comes from an earlier call or from nowhere, and need not fit the other samples.
  bool is_guessed = false;
  int64_t sample = 0;
  std::string name{};
  /// What a guard has shown it to equal.
  std::optional<Size> replacement{};
  bool is_counter = false;
  /// For a loop's counter, the number of trips, if that has a bound. The counter stays below it.
  std::optional<Size> trips{};
};

// These throw InexactSize if a coefficient overflows.

/// With the constant term, unless that is zero.
Terms terms_of(Size size);
/// Adds `factor` times `more`.
void add_terms(Terms& terms, const Terms& more, int64_t factor);
Terms multiply_terms(const Terms& a, const Terms& b);
/// Removes from `rest` all the multiples of `divisor` that long division finds, and returns their quotient.
Terms divide_terms(Terms& rest, const Terms& divisor);

/// A size as `rest + factor * atom`, where the atom is in neither part.
struct Linear {
  Size rest;
  Size factor;
};
/// Nothing if the atom is raised to a power.
std::optional<Linear> linear_in(Size size, uint32_t atom);
/// The atoms in its terms, each once, the highest first.
std::vector<uint32_t> atoms_of(Size size);

/// A size that varies as `scale * unit + offset`. The unit's coefficients have no common divisor, and its
/// first is positive. Bounds are kept for units, so that `2 * n > 5` and `n < 9` meet in one range.
struct Scaled {
  const Polynomial* unit;
  int64_t scale;
  int64_t offset;
};
Scaled scaled_form(Size size);

int64_t saturating_add(int64_t a, int64_t b);
int64_t saturating_mul(int64_t a, int64_t b);

}  // namespace rushlight::core
