#include "runtime/size/size_space.h"

// The half of SizeSpace that finds bounds and proves conditions. It is incomplete, but never wrong.

namespace rushlight::core {
namespace {

/// How many inequalities one proof may try.
constexpr int proof_budget = 48;

bool is_finite(int64_t bound) { return bound != Range::lowest && bound != Range::highest; }

/// The range of `scale * x + offset`. An end that overflows becomes no bound.
Range transformed(Range range, int64_t scale, int64_t offset) {
  if (scale < 0) std::swap(range.least, range.most);
  const auto moved = [&](int64_t bound, int64_t none) {
    const int64_t scaled = saturating_mul(bound, scale);
    const int64_t sum = saturating_add(scaled, offset);
    return is_finite(bound) && is_finite(scaled) && is_finite(sum) ? sum : none;
  };
  return {moved(range.least, Range::lowest), moved(range.most, Range::highest)};
}

}  // namespace

Range SizeSpace::bounds_of_atom(uint32_t number) {
  const Atom& atom = atoms_[number];
  const auto found = learned_.find(size_of(number).terms());
  const Range learned = found != learned_.end() ? found->second : Range();
  if (atom.kind != Atom::Kind::Quotient && atom.kind != Atom::Kind::Ramp) return learned;
  const auto [least, most] = bounds(atom.left);
  if (atom.kind == Atom::Kind::Ramp) return learned.meet({max_of(least, 0), max_of(most, 0)});
  const Range divisor = bounds(atom.right).meet({1, Range::highest});
  if (divisor.most < 1) return learned;
  return learned.meet(
      {is_finite(least) ? floor_div(least, least < 0 ? divisor.least : divisor.most) : Range::lowest,
       is_finite(most) ? floor_div(most, most < 0 ? divisor.most : divisor.least) : Range::highest});
}

/// Writes each atom as its least value plus a part that is never negative, and bounds the terms one by one.
/// That finds `n * m - n >= 0` for a positive `m`, which plain interval arithmetic does not.
Range SizeSpace::bounds_of_terms(const Terms& terms) try {
  std::map<uint32_t, Range> ranges;
  Terms shifted;
  for (const Term& term : terms) {
    Terms product{{{}, term.coefficient}};
    for (const uint32_t number : term.atoms) {
      if (!ranges.contains(number)) ranges[number] = bounds_of_atom(number);
      if (!is_finite(ranges[number].least)) return {};
      product = multiply_terms(product, {{{number}, 1}, {{}, ranges[number].least}});
    }
    add_terms(shifted, product, 1);
  }
  Range range{0, 0};
  int64_t constant = 0;
  for (const auto& [atoms, coefficient] : shifted) {
    int64_t extreme = coefficient;
    for (const uint32_t number : atoms) {
      const auto [least, most] = ranges[number];
      extreme = saturating_mul(extreme, is_finite(most) ? saturating_add(most, -least) : Range::highest);
    }
    int64_t& end = atoms.empty() ? constant : coefficient < 0 ? range.least : range.most;
    // -1 times no bound is one above the lowest int.
    end = saturating_add(end, extreme == -Range::highest ? Range::lowest : extreme);
  }
  return transformed(range, 1, constant);
} catch (const InexactSize&) {
  return {};
}

Range SizeSpace::bounds(Size size) {
  if (size.is_constant()) return {size.offset(), size.offset()};
  const auto [unit, scale, offset] = scaled_form(size);
  if (!cache_of(*unit).bounds) {
    const auto found = learned_.find(unit);
    cache_of(*unit).bounds =
        bounds_of_terms(*unit->terms).meet(found != learned_.end() ? found->second : Range());
  }
  return transformed(*unit->cache.bounds, scale, offset);
}

/// Tries to prove `size >= 0` by replacing the atom with a bound of it.
bool SizeSpace::holds_without(Size size, uint32_t number, int& budget) {
  const std::optional<Linear> linear = linear_in(size, number);
  if (!linear) return false;
  const Size rest = linear->rest;
  const Size factor = linear->factor;
  const bool grows = factor.sample() >= 0;
  if (!is_never_negative(grows ? factor : -factor, budget)) return false;
  const auto holds_at = [&](Size value) { return is_never_negative(rest + factor * value, budget); };
  const Atom& atom = atoms_[number];
  if (atom.trips && !grows && holds_at(simplified(*atom.trips) - 1)) return true;
  if (atom.kind == Atom::Kind::Ramp && (grows ? holds_at(atom.left) : holds_at(0) && holds_at(atom.left)))
    return true;
  if (atom.kind == Atom::Kind::Quotient && atom.right.is_constant()) {
    // The divisor times the atom lies in [left - slack, left]. An integer above -1 is not negative.
    const Size slack = atom.right - 1;
    if (is_never_negative(atom.right * rest + factor * (grows ? atom.left - slack : atom.left) + slack,
                          budget))
      return true;
  } else if (atom.kind == Atom::Kind::Quotient) {
    const std::optional<Size> times = exact_quotient(factor, atom.right);
    if (times && is_never_negative(rest + *times * (grows ? atom.left - atom.right + 1 : atom.left), budget))
      return true;
  }
  const Range range = bounds_of_atom(number);
  const int64_t end = grows ? range.least : range.most;
  return abs_of(end) < largest && is_finite(end) && holds_at(end);
}

bool SizeSpace::is_never_negative(Size size, int& budget) {
  if (size.is_constant()) return size.offset() >= 0;
  if (bounds(size).least >= 0) return true;
  // The sample call may not take a single trip of a loop, so its counter's sample proves nothing.
  if ((size.sample() < 0 && depth_of(size) == 0) || --budget < 0) return false;
  for (const uint32_t number : atoms_of(size)) {
    if (holds_without(size, number, budget)) return true;
  }
  return false;
}

bool SizeSpace::is_never_negative(Size size) try {
  if (size.is_constant()) return size.offset() >= 0;
  if (const auto known = proofs_.find(key_of(size)); known != proofs_.end()) return known->second;
  int budget = proof_budget;
  const bool holds = is_never_negative(size, budget);
  return proofs_[key_of(size)] = holds;
} catch (const InexactSize&) {
  return false;
}

bool SizeSpace::is_never_zero(Size size) {
  if (size.is_constant()) return size.offset() != 0;
  const auto [unit, scale, offset] = scaled_form(size);
  return offset % scale != 0 || excluded_.contains(key_of({unit, offset / scale})) ||
         is_never_negative(size - 1) || is_never_negative(-size - 1);
}

bool SizeSpace::prove(const Condition& condition) try {
  const Size left = simplified(condition.left);
  const Size right = simplified(condition.right);
  if (left.terms() == right.terms()) return condition.holds_for(left.offset(), right.offset());
  // Ranges come first, since subtracting a constant such as the highest int would overflow.
  const Range first = bounds(left);
  const Range second = bounds(right);
  if (first.most < second.least) return condition.holds_for(0, 1);
  if (second.most < first.least) return condition.holds_for(1, 0);
  const Size gap = right - left;
  switch (condition.relation) {
    case Condition::Relation::Equal: return is_never_negative(gap) && is_never_negative(-gap);
    case Condition::Relation::NotEqual: return is_never_zero(gap);
    case Condition::Relation::Less: return is_never_negative(gap - 1);
    default: return is_never_negative(gap);
  }
} catch (const InexactSize&) {
  return false;
}

}  // namespace rushlight::core
