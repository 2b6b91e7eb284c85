#include "runtime/facts/size_binding.h"

#include <algorithm>

namespace rushlight::core {

std::string SizeBinding::summary() const { return "sizes=(" + text + ")"; }

std::string SizeBinding::details() const {
  constexpr int64_t absurd = int64_t{1} << 24;
  std::string lines;
  for (SizeSpace::Guard guard : space->guards()) {
    auto& [least, most] = guard.range;
    if (least < -absurd) least = Range::lowest;
    if (most > absurd) most = Range::highest;
    const bool says_little = most == Range::highest && (least == 1 || least == Range::lowest);
    // The formulas in the summary already show what a replaced variable must equal.
    const auto is_replaced = [&](uint32_t number) {
      return space->atom(number).kind == Atom::Kind::Variable && space->atom(number).replacement &&
             stage == 0;
    };
    if (stage_of(guard.size) == stage && !says_little &&
        std::ranges::none_of(atoms_of(guard.size), is_replaced))
      lines += to_string(guard) + "\n";
  }
  return lines;
}

}  // namespace rushlight::core
