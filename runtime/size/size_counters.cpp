// The part of SizeSpace that reasons about loops' counters.
#include <algorithm>

#include "runtime/size/size_space.h"

namespace rushlight::core {
namespace {

std::optional<Linear> linear_in_counter(Size size, uint32_t counter, int stage) {
  const std::optional<Linear> linear = linear_in(size, counter);
  const auto is_steady = [&](Size part) {
    return stage_of(part) / stages_per_depth < stage / stages_per_depth;
  };
  return linear && is_steady(linear->rest) && is_steady(linear->factor) ? linear : std::nullopt;
}

}  // namespace

std::optional<Linear> in_steps_of(Size size, Size counter) {
  if (depth_of(size) < depth_of(counter)) return Linear{size, 0};
  return linear_in_counter(size, atoms_of(counter)[0], stage_of(counter));
}

Size SizeSpace::add_counter(std::string name, std::optional<Size> trips, int stage) {
  const Size counter =
      size_of(add_atom({.stage = stage, .name = std::move(name), .is_counter = true, .trips = trips}));
  Range& range = learned_[counter.terms()] = {0, largest};
  if (trips)
    range.most = std::clamp(saturating_add(bounds(simplified(*trips)).most, -1), int64_t{1}, largest);
  return counter;
}

/// The counter that is bound at the size's stage, if one is.
std::optional<uint32_t> SizeSpace::latest_counter_in(Size size) const {
  if (depth_of(size) == 0) return std::nullopt;
  const auto found = std::ranges::find_if(
      atoms_, [&](const Atom& atom) { return atom.is_counter && atom.stage == stage_of(size); });
  return found == atoms_.end() ? std::nullopt : std::optional<uint32_t>(found - atoms_.begin());
}

/// Whether it holds in every trip of the sample call. False if the first and last trips do not tell.
bool SizeSpace::is_never_negative_at_samples(Size size) {
  if (is_never_negative(size)) return true;
  const std::optional<uint32_t> counter = latest_counter_in(size);
  if (!counter) return size.sample() >= 0;
  const std::optional<Size> trips = atoms_[*counter].trips;
  const std::optional<Linear> linear = linear_in_counter(size, *counter, stage_of(size));
  return trips && linear && is_never_negative_at_samples(linear->rest) &&
         is_never_negative_at_samples(linear->rest + linear->factor * (simplified(*trips) - 1));
}

/// Guards that the size is never negative. It must be so at the samples.
void SizeSpace::assume_at_ends(Size size) {
  size = simplified(size);
  if (is_never_negative(size)) return;
  const std::optional<uint32_t> counter = latest_counter_in(size);
  const std::optional<Linear> linear = counter ? linear_in(size, *counter) : std::nullopt;
  const std::optional<Size> trips = counter ? atoms_[*counter].trips : std::nullopt;
  if (!linear || !trips) return assume_within(size, {.least = 0});
  if (!is_never_negative(-linear->factor)) assume_at_ends(linear->rest);
  if (!is_never_negative(linear->factor)) assume_at_ends(linear->rest + linear->factor * (*trips - 1));
}

/// Compares 0 with `gap`, behind guards that precede the loop. Nothing unless all trips give one answer.
std::optional<bool> SizeSpace::decide_for_all_trips(Size gap, Condition::Relation relation) {
  using enum Condition::Relation;
  const auto holds = [&](Size never_negative) {
    if (!is_never_negative_at_samples(never_negative)) return false;
    assume_at_ends(never_negative);
    return true;
  };
  if (holds(relation == LessEqual ? gap : gap - 1)) return relation != Equal;
  if (holds(relation == Less ? -gap : -gap - 1)) return relation == NotEqual;
  return std::nullopt;
}

}  // namespace rushlight::core
