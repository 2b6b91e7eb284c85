#include <algorithm>

#include "runtime/size/size_space.h"

// The half of SizeSpace that records guards, and learns from them.

namespace rushlight::core {
namespace {

/// Cost estimates for a varying size start from here. The sample call may have had a single row.
constexpr int64_t least_usual_sample = 16;

/// The atom, if the polynomial is nothing else.
std::optional<uint32_t> only_atom_of(const Polynomial& unit) {
  const Terms& terms = *unit.terms;
  return terms.size() == 1 && terms[0].atoms.size() == 1 ? std::optional(terms[0].atoms[0]) : std::nullopt;
}

/// The range of the unit for which the size lies in `range`.
Range range_of_unit(const Scaled& size, Range range) {
  const auto reached = [&](int64_t bound, bool rounds_up) {
    const Size gap = Size(size.unit, bound) - Size(size.unit, size.offset);  // Refuses an overflow.
    return rounds_up ? -floor_div(-gap.offset(), size.scale) : floor_div(gap.offset(), size.scale);
  };
  Range found;
  const bool keeps_order = size.scale > 0;
  if (range.least != Range::lowest)
    (keeps_order ? found.least : found.most) = reached(range.least, keeps_order);
  if (range.most != Range::highest)
    (keeps_order ? found.most : found.least) = reached(range.most, !keeps_order);
  return found;
}

}  // namespace

bool SizeSpace::decide(const Condition& condition, bool is_expected) {
  if (prove(condition)) return true;
  if (prove(!condition)) return false;
  if (is_sealed_) throw InexactSize(fmt::format("a pass needs to know whether {}", to_string(condition)));
  const Size gap = simplified(condition.right) - simplified(condition.left);
  if (latest_counter_in(gap)) {
    if (const std::optional<bool> answer = decide_for_all_trips(gap, condition.relation)) return *answer;
    if (!is_expected)
      throw InexactSize(fmt::format("whether {} changes from trip to trip", to_string(condition)));
    assume(condition);
    return true;
  }
  bool holds = condition.holds_for(0, gap.sample());
  if (!gap.is_constant() && gap.terms()->is_guessed) {
    const bool is_equality = condition.holds_for(0, 1) == condition.holds_for(1, 0);
    if (is_equality && would_guess_equal(gap)) holds = condition.holds_for(0, 0);
    holds |= is_expected;
  }
  assume(holds ? condition : !condition);
  return holds;
}

/// The samples of sizes from data come from an earlier call, so they say nothing about the inputs' sizes in
/// this one. A program that compares the two kinds usually finds them equal.
bool SizeSpace::would_guess_equal(Size difference) {
  return std::ranges::any_of(atoms_of(difference),
                             [&](uint32_t number) { return !atoms_[number].is_guessed; });
}

void SizeSpace::assume(const Condition& condition) {
  const Size gap = simplified(condition.right) - simplified(condition.left);
  switch (condition.relation) {
    case Condition::Relation::Equal: return assume_within(gap, {0, 0});
    case Condition::Relation::NotEqual: return assume_nonzero(gap);
    case Condition::Relation::Less: return assume_within(gap, {.least = 1});
    default: return assume_within(gap, {.least = 0});
  }
}

void SizeSpace::assume_nonzero(Size size) {
  if (is_never_zero(size)) return;
  is_contradictory_ |= size.is_constant();
  if (size.is_constant()) return;
  if (is_never_negative(size)) return assume_within(size, {.least = 1});
  if (is_never_negative(-size)) return assume_within(size, {.most = -1});
  const auto [unit, scale, offset] = scaled_form(size);
  const Size plain(unit, offset / scale);
  excluded_[key_of(plain)] = plain;
}

void SizeSpace::assume_within(Size size, Range range) {
  const Range known = bounds(size);
  if (known.least >= range.least && known.most <= range.most) return;
  if (const Range both = known.meet(range); both.least > both.most) {
    is_contradictory_ = true;
    return;
  }
  const Scaled scaled = scaled_form(size);
  range = range_of_unit(scaled, range);
  guarded_[scaled.unit] = guarded_[scaled.unit].meet(range);
  learn_within(scaled.unit, range);
}

void SizeSpace::learn_within(const Polynomial* unit, Range range) {
  learned_[unit] = learned_[unit].meet(range);
  ++knowledge_;
  proofs_.clear();
  const Range known = bounds({unit, 0});
  is_contradictory_ |= known.least > known.most;
  if (is_contradictory_) return;
  if (const std::optional<uint32_t> number = only_atom_of(*unit)) learn_of_atom(*number, range, known);
  if (known.least == known.most) solve(simplified({unit, -known.least}));
}

void SizeSpace::learn_of_atom(uint32_t number, Range range, Range known) {
  Atom& atom = atoms_[number];
  if (atom.kind == Atom::Kind::Ramp) {
    assume_within(simplified(atom.left), {range.least > 0 ? range.least : Range::lowest, range.most});
  } else if (atom.kind == Atom::Kind::Quotient && atom.right.is_constant()) {
    const int64_t divisor = atom.right.offset();
    Range inside;
    if (range.least != Range::lowest) inside.least = saturating_mul(range.least, divisor);
    if (range.most != Range::highest)
      inside.most = saturating_add(saturating_mul(range.most, divisor), divisor - 1);
    assume_within(simplified(atom.left), inside);
  } else if (atom.kind != Atom::Kind::Quotient && (atom.sample < known.least || atom.sample > known.most)) {
    atom.sample = std::clamp(atom.sample, known.least, known.most);
    resample();
  }
}

bool SizeSpace::mentions(Size size, uint32_t number) const {
  return std::ranges::any_of(atoms_of(size), [&](uint32_t other) {
    const Atom& atom = atoms_[other];
    return other == number ||
           (atom.kind != Atom::Kind::Factor && (mentions(atom.left, number) || mentions(atom.right, number)));
  });
}

/// For a guard on a remainder, `n == c * (n // c) + r`: the right side with a Factor for the quotient, so
/// that it no longer mentions `n`. Nothing for a size of any other form.
std::optional<Size> SizeSpace::with_factor(Size size, uint32_t number) {
  const std::vector<uint32_t> atoms = atoms_of(size);
  if (atoms.size() != 1 || atoms_[atoms[0]].kind != Atom::Kind::Quotient) return std::nullopt;
  const Atom& quotient = atoms_[atoms[0]];
  const Size rest = size - quotient.right * size_of(atoms[0]);
  if (!rest.is_constant() || quotient.left.terms() != size_of(number).terms()) return std::nullopt;
  const Size factor = size_of(add_atom({.kind = Atom::Kind::Factor,
                                        .left = quotient.left,
                                        .right = quotient.right,
                                        .sample = quotient.sample}));
  learned_[factor.terms()] = bounds_of_atom(atoms[0]);
  return quotient.right * factor + rest;
}

/// Replaces one atom by what the others make it, so that sizes which are equal become the same expression.
void SizeSpace::solve(Size zero) {
  // Variables go first. A compound atom would lose its replacement when its own operands are rewritten.
  std::vector<uint32_t> candidates = atoms_of(zero);
  std::stable_partition(candidates.begin(), candidates.end(),
                        [&](uint32_t number) { return atoms_[number].kind == Atom::Kind::Variable; });
  for (const bool may_add_factors : {false, true}) {
    for (const uint32_t number : candidates) {
      // The atom must not be in use before the guard that backs its replacement.
      const std::optional<Linear> linear =
          atoms_[number].stage == stage_of(zero) ? linear_in(zero, number) : std::nullopt;
      std::optional<Size> value = linear ? exact_quotient(-linear->rest, linear->factor) : std::nullopt;
      if (!value || !is_never_zero(linear->factor)) continue;
      if (mentions(*value, number)) value = may_add_factors ? with_factor(*value, number) : std::nullopt;
      if (value) return replace(number, *value);
    }
  }
}

void SizeSpace::replace(uint32_t number, Size replacement) {
  const Range range = bounds_of_atom(number);
  atoms_[number].replacement = replacement;
  ++knowledge_;
  resample();
  assume_within(simplified(replacement), range);
  restate_guards();
}

/// What is known must be found under the names that sizes have now. It is guarded again under those, since
/// they may belong to an earlier stage.
void SizeSpace::restate_guards() {
  for (const auto& [unit, range] : Ranges(learned_)) {
    const Size now = simplified({unit, 0});
    if (same(now, {unit, 0})) continue;
    learned_.erase(unit);
    assume_within(now, range);
  }
  for (const auto& [key, size] : std::map(excluded_)) {
    if (const Size now = simplified(size); !same(now, size)) assume_nonzero(now);
  }
}

bool SizeSpace::limit(Size size, int64_t most) {
  size = simplified(size);
  const Range known = bounds(size);
  if (known.least >= -most && known.most <= most) return true;
  if (!stays_within(size.sample(), most)) return false;
  const Scaled scaled = scaled_form(size);
  limits_[scaled.unit] = limits_[scaled.unit].meet(range_of_unit(scaled, {-most, most}));
  return true;
}

std::vector<SizeSpace::Guard> SizeSpace::guards() const {
  std::vector<Guard> all;
  for (const auto& [unit, range] : guarded_) all.push_back({{unit, 0}, range});
  for (const auto& [key, size] : excluded_)
    all.push_back({{size.terms(), 0}, {-size.offset(), -size.offset()}, true});
  for (const auto& [unit, range] : limits_) all.push_back({{unit, 0}, range});
  return all;
}

bool SizeSpace::samples_pass_guards() const {
  return std::ranges::all_of(guards(), [](const Guard& guard) {
    const int64_t sample = guard.size.sample();
    return (sample >= guard.range.least && sample <= guard.range.most) != guard.excludes;
  });
}

void SizeSpace::seal() {
  restate_guards();
  if (is_contradictory_) throw InexactSize("the guesses at sizes that come from data contradict each other");
  is_sealed_ = true;
  for (Atom& atom : atoms_) {
    const bool is_free =
        !atom.replacement && (atom.kind == Atom::Kind::Variable || atom.kind == Atom::Kind::Factor);
    if (!is_free || atom.is_counter || atom.sample < 0 || atom.sample >= least_usual_sample) continue;
    const int64_t before = std::exchange(atom.sample, least_usual_sample);
    resample();
    if (samples_pass_guards()) continue;
    atom.sample = before;
    resample();
  }
}

}  // namespace rushlight::core
