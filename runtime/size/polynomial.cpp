#include "runtime/size/polynomial.h"

#include <algorithm>
#include <numeric>

#include "runtime/size/size_space.h"

namespace rushlight::core {
namespace {

/// A product of many sums would otherwise take exponential time.
constexpr size_t most_terms = 256;

[[noreturn]] void refuse_expression() { throw InexactSize("an expression of sizes is too large"); }

int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  // The lowest int has no negation.
  if (__builtin_mul_overflow(a, b, &product) || product == Range::lowest) refuse_expression();
  return product;
}

/// The graded lexicographic order, which multiplication preserves.
bool precedes(const Monomial& a, const Monomial& b) {
  return a.size() != b.size() ? a.size() > b.size() : b < a;
}

void add_term(Terms& terms, const Monomial& atoms, int64_t coefficient) {
  if (coefficient == 0) return;
  const auto place = std::ranges::lower_bound(terms, atoms, precedes, &Term::atoms);
  if (place == terms.end() || place->atoms != atoms) {
    if (terms.size() == most_terms) refuse_expression();
    terms.insert(place, {atoms, coefficient});
    return;
  }
  int64_t& total = place->coefficient;
  if (__builtin_add_overflow(total, coefficient, &total) || total == Range::lowest) refuse_expression();
  if (total == 0) terms.erase(place);
}

}  // namespace

Terms terms_of(Size size) {
  Terms terms = size.is_constant() ? Terms() : *size.terms()->terms;
  add_term(terms, {}, checked_mul(size.offset(), 1));
  return terms;
}

void add_terms(Terms& terms, const Terms& more, int64_t factor) {
  for (const Term& term : more) add_term(terms, term.atoms, checked_mul(term.coefficient, factor));
}

Terms multiply_terms(const Terms& a, const Terms& b) {
  Terms product;
  for (const Term& left : a) {
    for (const Term& right : b) {
      Monomial atoms(left.atoms.size() + right.atoms.size());
      std::merge(left.atoms.begin(), left.atoms.end(), right.atoms.begin(), right.atoms.end(), atoms.begin(),
                 std::greater<>());
      add_term(product, atoms, checked_mul(left.coefficient, right.coefficient));
    }
  }
  return product;
}

Terms divide_terms(Terms& rest, const Terms& divisor) {
  const Term& lead = divisor.front();
  Terms quotient;
  // Each step changes only the term at hand and later ones.
  for (size_t index = 0; index < rest.size();) {
    const Monomial& atoms = rest[index].atoms;
    Term step{{}, rest[index].coefficient / lead.coefficient};
    std::set_difference(atoms.begin(), atoms.end(), lead.atoms.begin(), lead.atoms.end(),
                        std::back_inserter(step.atoms), std::greater<>());
    if (step.coefficient == 0 || step.atoms.size() + lead.atoms.size() != atoms.size()) {
      ++index;
      continue;
    }
    add_term(quotient, step.atoms, step.coefficient);
    add_terms(rest, multiply_terms({step}, divisor), -1);
  }
  return quotient;
}

std::optional<Linear> linear_in(Size size, uint32_t atom) {
  Terms rest;
  Terms factor;
  for (Term& term : terms_of(size)) {
    const auto power = std::ranges::count(term.atoms, atom);
    if (power > 1) return std::nullopt;
    if (power == 1) term.atoms.erase(std::find(term.atoms.begin(), term.atoms.end(), atom));
    add_term(power == 1 ? factor : rest, term.atoms, term.coefficient);
  }
  return Linear{space_of(size).make(std::move(rest)), space_of(size).make(std::move(factor))};
}

std::vector<uint32_t> atoms_of(Size size) {
  std::vector<uint32_t> atoms;
  if (size.is_constant()) return atoms;
  for (const Term& term : *size.terms()->terms)
    atoms.insert(atoms.end(), term.atoms.begin(), term.atoms.end());
  std::ranges::sort(atoms, std::greater<>());
  atoms.erase(std::unique(atoms.begin(), atoms.end()), atoms.end());
  return atoms;
}

Scaled scaled_form(Size size) {
  const Terms& terms = *size.terms()->terms;
  int64_t scale = 0;
  for (const Term& term : terms) scale = std::gcd(scale, term.coefficient);
  if (terms.front().coefficient < 0) scale = -scale;
  if (scale == 1) return {size.terms(), 1, size.offset()};
  Terms unit = terms;
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): there is a term, and no coefficient is zero.
  for (Term& term : unit) term.coefficient /= scale;
  return {space_of(size).make(std::move(unit)).terms(), scale, size.offset()};
}

int64_t saturating_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  return !__builtin_add_overflow(a, b, &sum) ? sum : a < 0 ? Range::lowest : Range::highest;
}

int64_t saturating_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  return !__builtin_mul_overflow(a, b, &product) ? product
         : (a < 0) != (b < 0)                    ? Range::lowest
                                                 : Range::highest;
}

}  // namespace rushlight::core
