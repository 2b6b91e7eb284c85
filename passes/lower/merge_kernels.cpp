#include "passes/lower/merge_kernels.h"

#include <algorithm>

#include "runtime/kernel/axes.h"
#include "runtime/kernel/expr.h"

namespace rushlight::core {
namespace {

struct Touch {
  const Access* access;
  Footprint footprint;
};

std::vector<Touch> touches_of(const Body& body, const Sizes& extents) {
  std::vector<Touch> touches;
  for (const Instruction& instruction : body.instructions) {
    if (!reads_memory(instruction.op) && !writes_memory(instruction.op)) continue;
    const Access& access = body.accesses[instruction.immediate];
    if (std::any_of(extents.begin(), extents.nth(access.strides.size()), [](Size n) { return n.is(0); }))
      continue;
    Footprint footprint{access.buffer, writes_memory(instruction.op)};
    if (const std::optional<SymbolicReach> reach = access.reach(extents))
      footprint.part = {access.offset + reach->low, access.offset + reach->high};
    touches.push_back({&access, footprint});
  }
  return touches;
}

using Conflict = std::pair<const Access*, const Access*>;

std::vector<Conflict> conflicts_between(const Body& body, const Kernel& host, const Kernel& guest) {
  std::vector<Conflict> conflicts;
  const std::vector<Touch> of_guest = touches_of(guest.outer, guest.extents);
  for (const Touch& mine : touches_of(body, host.extents)) {
    for (const Touch& theirs : of_guest) {
      if (mine.footprint.conflicts_with(theirs.footprint)) conflicts.emplace_back(mine.access, theirs.access);
    }
  }
  return conflicts;
}

/// A new axis, as part of an old one: one step on it is `scale` steps there.
struct Piece {
  size_t axis;
  Size scale;
  Size extent;
};

using PiecePair = std::array<Piece, 2>;

std::vector<Piece> innermost_last(const Access& access, const Sizes& extents) {
  std::vector<Piece> pieces;
  for (size_t axis = 0; axis < access.strides.size(); ++axis) pieces.push_back({axis, 1, extents[axis]});
  std::ranges::sort(pieces, std::greater{},
                    [&](const Piece& piece) { return std::abs(access.strides[piece.axis].sample()); });
  return pieces;
}

/// Splits both kernels' axes until the two accesses walk the same elements in step.
std::optional<std::vector<PiecePair>> align(const Conflict& link, const Kernel& host, const Kernel& guest) {
  std::vector<Piece> rest[] = {innermost_last(*link.first, host.extents),
                               innermost_last(*link.second, guest.extents)};
  std::vector<PiecePair> pairs;
  while (!rest[0].empty() && !rest[1].empty()) {
    PiecePair pair{rest[0].back(), rest[1].back()};
    const Size extent = divides(pair[0].extent, pair[1].extent) ? pair[0].extent : pair[1].extent;
    const Size stride = link.first->strides[pair[0].axis] * pair[0].scale;
    if (stride.is(0) || !same(stride, link.second->strides[pair[1].axis] * pair[1].scale))
      return std::nullopt;
    for (size_t side = 0; side < 2; ++side) {
      Piece& piece = rest[side].back();
      const std::optional<Size> left = exact_quotient(piece.extent, extent);
      if (!left) return std::nullopt;
      pair[side].extent = extent;
      piece.scale *= extent;
      piece.extent = *left;
      if (left->is(1)) rest[side].pop_back();
    }
    pairs.push_back(pair);
  }
  if (!rest[0].empty() || !rest[1].empty()) return std::nullopt;
  std::ranges::sort(pairs, {},
                    [](const PiecePair& pair) { return std::pair(pair[0].axis, -pair[0].scale.sample()); });
  return pairs;
}

/// The same kernel over new axes, which keep the kept ones first.
Kernel with_axes(Kernel kernel, const std::vector<Piece>& pieces) {
  for (Body* body : {&kernel.inner, &kernel.outer}) {
    for (Access& access : body->accesses) {
      Sizes strides;
      for (const Piece& piece : pieces) {
        if (piece.axis < access.strides.size()) strides.push_back(access.strides[piece.axis] * piece.scale);
      }
      access.strides = std::move(strides);
    }
  }
  kernel.kept = std::ranges::count_if(pieces, [&](const Piece& piece) { return piece.axis < kernel.kept; });
  kernel.extents.clear();
  for (const Piece& piece : pieces) kernel.extents.push_back(piece.extent);
  return kernel;
}

bool splits_ordered_scatter(const Kernel& kernel, const std::vector<Piece>& pieces) {
  return pieces.size() > kernel.extents.size() && scatters_in_order(kernel);
}

std::optional<Kernel> merge_map_into(const Kernel& host, const Kernel& guest, bool guest_is_first) {
  const std::vector<Conflict> with_inner = conflicts_between(host.inner, host, guest);
  const std::vector<Conflict> with_outer = conflicts_between(host.outer, host, guest);
  const bool joins_inner = !with_inner.empty();
  if (joins_inner == !with_outer.empty() || (joins_inner && host.reduction == Reduction::Dot))
    return std::nullopt;
  const auto pairs = align((joins_inner ? with_inner : with_outer).front(), host, guest);
  if (!pairs) return std::nullopt;

  std::vector<Piece> pieces[2];
  for (const PiecePair& pair : *pairs) {
    for (size_t side = 0; side < 2; ++side) pieces[side].push_back(pair[side]);
  }
  for (size_t axis = host.kept; !joins_inner && axis < host.extents.size(); ++axis) {
    pieces[0].push_back({axis, 1, host.extents[axis]});
  }
  if (splits_ordered_scatter(host, pieces[0]) || splits_ordered_scatter(guest, pieces[1]))
    return std::nullopt;
  Kernel merged = with_axes(host, pieces[0]);
  const Kernel map = with_axes(guest, pieces[1]);
  Body& body = joins_inner ? merged.inner : merged.outer;
  for (const auto& [mine, theirs] : conflicts_between(body, merged, map)) {
    if (*mine != *theirs || mine->is_indexed()) return std::nullopt;
  }
  BodyBuilder builder;
  builder.append(guest_is_first ? map.outer : body);
  builder.append(guest_is_first ? body : map.outer);
  body = builder.finish();
  simplify_axes(merged);
  return merged;
}

}  // namespace

bool Footprint::may_overlap(const Footprint& other) const {
  return !part || !other.part ||
         !(surely(part->high <= other.part->low) || surely(other.part->high <= part->low));
}

std::vector<Footprint> footprints_of(const Kernel& kernel) {
  std::vector<Footprint> footprints;
  for (const Body* body : {&kernel.inner, &kernel.outer}) {
    for (const Touch& touch : touches_of(*body, kernel.extents)) footprints.push_back(touch.footprint);
  }
  return footprints;
}

std::optional<Kernel> merge_kernels(const Kernel& first, const Kernel& second) {
  if (second.reduction == Reduction::None) return merge_map_into(first, second, false);
  if (first.reduction == Reduction::None) return merge_map_into(second, first, true);
  return std::nullopt;
}

}  // namespace rushlight::core
