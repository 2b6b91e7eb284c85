#include "runtime/size/size_space.h"

#include <numeric>

// Making and simplifying sizes. size_proofs.cpp and size_guards.cpp have the rest of SizeSpace.

namespace rushlight::core {
namespace {

constexpr size_t most_atoms = 1 << 14;

}  // namespace

Polynomial::Cache& SizeSpace::cache_of(const Polynomial& polynomial) const {
  if (polynomial.cache.knowledge != knowledge_) polynomial.cache = {knowledge_};
  return polynomial.cache;
}

Size SizeSpace::make(Terms terms) {
  int64_t offset = 0;
  if (!terms.empty() && terms.back().atoms.empty()) {
    offset = terms.back().coefficient;
    terms.pop_back();
  }
  if (terms.empty()) return offset;
  const auto [entry, is_new] = polynomials_.try_emplace(std::move(terms));
  const Size size(&entry->second, offset);
  if (!is_new) return size;
  Polynomial& polynomial = entry->second = {this, &entry->first, polynomials_.size(), 0, false};
  for (const uint32_t number : atoms_of(size)) {
    polynomial.stage = std::max(polynomial.stage, atoms_[number].stage);
    polynomial.is_guessed |= atoms_[number].is_guessed;
  }
  return size;
}

uint32_t SizeSpace::add_atom(Atom atom) {
  if (atoms_.size() == most_atoms) throw InexactSize("too many sizes vary");
  for (const Size part : {atom.left, atom.right}) {
    atom.stage = std::max(atom.stage, stage_of(part));
    atom.is_guessed |= !part.is_constant() && part.terms()->is_guessed;
  }
  atoms_.push_back(std::move(atom));
  return static_cast<uint32_t>(atoms_.size() - 1);
}

Size SizeSpace::add_variable(std::string name, Range range, int64_t sample, int stage, bool is_guessed) {
  range = range.meet({-largest, largest});
  if (sample < range.least || sample > range.most)
    throw InexactSize(fmt::format("{} is too large to be a size", sample));
  const Size variable = size_of(
      add_atom({.stage = stage, .is_guessed = is_guessed, .sample = sample, .name = std::move(name)}));
  guarded_[variable.terms()] = learned_[variable.terms()] = range;
  return variable;
}

Size SizeSpace::slice_length(int64_t most) {
  Size& length = slice_lengths_[most];
  if (!length.is_constant()) return length;
  length = size_of(add_atom({.sample = most, .name = "slice"}));
  learned_[length.terms()] = {1, most};
  return length;
}

Size SizeSpace::compound(Atom::Kind kind, Size left, Size right) {
  const auto key = std::tuple(kind, key_of(left), key_of(right));
  if (!compounds_.contains(key)) {
    const uint32_t number = add_atom({kind, left, right});
    atoms_[number].sample = kind == Atom::Kind::Ramp ? max_of(left.sample(), 0)
                                                     : floor_div(left.sample(), max_of(right.sample(), 1));
    compounds_[key] = number;
  }
  const uint32_t number = compounds_.at(key);
  if (const std::optional<Size> replacement = atoms_[number].replacement) return simplified(*replacement);
  const Range range = bounds_of_atom(number);
  return range.least == range.most ? range.least : size_of(number);
}

/// Nested quotients stay nested. Then `2 * (m // 2) <= m` is one step of a proof, whatever `m` is.
Size SizeSpace::quotient(Size dividend, Size divisor) {
  if (const std::optional<Size> whole = exact_quotient(dividend, divisor)) return *whole;
  if (dividend.is_constant() && divisor.is_constant())
    return floor_div(dividend.offset(), max_of(divisor.offset(), 1));
  if (!divisor.is_constant()) return compound(Atom::Kind::Quotient, dividend, divisor);
  if (divisor.offset() < 1) throw InexactSize("the guards on the sizes contradict each other");
  Terms whole;
  Terms rest;
  int64_t common = divisor.offset();
  for (const auto& [atoms, coefficient] : terms_of(dividend)) {
    const int64_t left = floor_mod(coefficient, divisor.offset());
    add_terms(whole, {{atoms, floor_div(coefficient, divisor.offset())}}, 1);
    add_terms(rest, {{atoms, left}}, 1);
    if (!atoms.empty()) common = std::gcd(common, left);
  }
  if (common == divisor.offset()) return make(std::move(whole));
  for (Term& term : rest) term.coefficient /= common;
  return make(std::move(whole)) +
         compound(Atom::Kind::Quotient, make(std::move(rest)), divisor.offset() / common);
}

Size SizeSpace::ramp(Size size) {
  size = simplified(size);
  if (is_never_negative(size)) return size;
  if (is_never_negative(-size)) return 0;
  // A slice by a loop's counter is seldom clipped, and its length must not seem to change from trip to trip.
  if (!is_sealed_ && latest_counter_in(size)) {
    if (decide_for_all_trips(size, Condition::Relation::LessEqual).value_or(false)) return simplified(size);
    if (decide_for_all_trips(-size, Condition::Relation::LessEqual).value_or(false)) return 0;
  }
  const int64_t scale = scaled_form(size).scale;
  const int64_t common = std::gcd(scale, size.offset());
  const Size unit = *exact_quotient(size, scale < 0 ? -common : common);
  return compound(Atom::Kind::Ramp, unit, 0) * common + (scale < 0 ? size : 0);
}

Size SizeSpace::simplified_atom(uint32_t number) {
  const Atom& atom = atoms_[number];
  if (atom.replacement) return simplified(*atom.replacement);
  if (atom.kind == Atom::Kind::Ramp) return ramp(atom.left);
  if (atom.kind == Atom::Kind::Quotient) return quotient(simplified(atom.left), simplified(atom.right));
  return size_of(number);
}

Size SizeSpace::simplified(Size size) {
  if (size.is_constant()) return size;
  const Polynomial& polynomial = *size.terms();
  if (!cache_of(polynomial).simplified) {
    const Terms& terms = *polynomial.terms;
    Size total;
    if (terms.size() == 1 && terms[0].atoms.size() == 1 && terms[0].coefficient == 1) {
      total = simplified_atom(terms[0].atoms[0]);
    } else {
      for (const Term& term : terms) {
        Size product = term.coefficient;
        for (const uint32_t number : term.atoms) product *= simplified(size_of(number));
        total += product;
      }
    }
    cache_of(polynomial).simplified = total;
  }
  const Size total = *polynomial.cache.simplified;
  return total.terms() == &polynomial && total.offset() == 0 ? size : total + size.offset();
}

int64_t SizeSpace::sample_of(Size size) const {
  int64_t total = size.offset();
  if (size.is_constant()) return total;
  for (const Term& term : *size.terms()->terms) {
    int64_t product = term.coefficient;
    for (const uint32_t number : term.atoms) product = saturating_mul(product, atoms_[number].sample);
    total = saturating_add(total, product);
  }
  return total;
}

/// Brings the samples of all other atoms in line with those of the free variables. A replacement may use
/// later atoms, so it takes several rounds.
void SizeSpace::resample() {
  constexpr int most_rounds = 16;
  bool has_changed = true;
  for (int round = 0; has_changed && round < most_rounds; ++round) {
    has_changed = false;
    for (Atom& atom : atoms_) {
      const int64_t before = atom.sample;
      if (atom.kind == Atom::Kind::Quotient) {
        atom.sample = floor_div(atom.left.sample(), max_of(atom.right.sample(), 1));
      } else if (atom.kind == Atom::Kind::Ramp) {
        atom.sample = max_of(atom.left.sample(), 0);
      } else if (atom.replacement) {
        atom.sample = atom.replacement->sample();
      }
      has_changed |= atom.sample != before;
    }
  }
  proofs_.clear();
}

}  // namespace rushlight::core
