#include "passes/lower/buffers/access_sets.h"

#include <algorithm>
#include <numeric>

#include "runtime/kernel/axes.h"

namespace rushlight::core {

std::optional<Columns> columns_of(AccessSet set, int64_t width) {
  const Access& access = set.access;
  const Size first = divide(access.offset, width).remainder;
  if (!first.is_constant()) return std::nullopt;
  Columns columns{first.exact(), first.exact() + 1};
  const auto walks_within_row = [&](Size stride, Size extent) {
    if (extent.is(1) || divides(width, stride)) return true;
    if (!stride.is_constant() || !extent.is_constant() || extent.exact() > width ||
        std::abs(stride.exact()) > width)
      return false;
    (stride.exact() < 0 ? columns.first : columns.end) += stride.exact() * (extent.exact() - 1);
    return true;
  };
  for (size_t axis = 0; axis < access.strides.size(); ++axis) {
    if (!walks_within_row(access.strides[axis], set.extents[axis])) return std::nullopt;
  }
  if (access.is_indexed() && !walks_within_row(access.jump, access.limit)) return std::nullopt;
  if (columns.first < 0 || columns.end > width) return std::nullopt;
  return columns;
}

Shape constant_steps(const Access& access) {
  Sizes strides = access.strides;
  strides.push_back(access.jump);
  Shape steps;
  for (const Size stride : strides) {
    if (stride.is_constant() && stride.exact() > 1) steps.push_back(stride.exact());
  }
  return steps;
}

bool are_disjoint(AccessSet a, AccessSet b) {
  if (a.access.dtype != b.access.dtype) return false;
  for (const int64_t width : constant_steps(a.access)) {
    const std::optional<Columns> mine = columns_of(a, width);
    const std::optional<Columns> theirs = mine ? columns_of(b, width) : std::nullopt;
    if (theirs && (mine->end <= theirs->first || theirs->end <= mine->first)) return true;
  }
  const std::optional<SymbolicReach> mine = a.access.reach(a.extents);
  const std::optional<SymbolicReach> theirs = b.access.reach(b.extents);
  return mine && theirs &&
         (surely(a.access.offset + mine->high <= b.access.offset + theirs->low) ||
          surely(b.access.offset + theirs->high <= a.access.offset + mine->low));
}

void separate_at(Kernel& kernel, const Access& access, Size stride) {
  if (scatters_in_order(kernel)) return;
  for (size_t axis = 0; axis < access.strides.size(); ++axis) {
    if (access.strides[axis].sample() <= 0) continue;
    const std::optional<Size> run = exact_quotient(stride, access.strides[axis]);
    const Size extent = kernel.extents[axis];
    if (run && run->sample() > 0 && !run->is(1) && !extent.is(0) && !same(*run, extent) &&
        divides(*run, extent))
      split_axis(kernel, axis, *run);
  }
}

Kernel part_along(Kernel kernel, size_t axis, Size first, Size end) {
  kernel.extents[axis] = end - first;
  for_each_access(kernel, [&](Access& access) { access.offset += first * access.strides[axis]; });
  return kernel;
}

std::optional<IterationMap> IterationMap::between(AccessSet load, AccessSet store) {
  if (load.access.dtype != store.access.dtype || load.access.is_indexed() || store.access.is_indexed())
    return std::nullopt;
  const Sizes& strides = store.access.strides;
  if (std::ranges::any_of(strides, [](Size stride) { return stride.sample() <= 0; })) return std::nullopt;
  std::vector<size_t> order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t axis) { return strides[axis].sample(); });

  IterationMap map;
  map.start_.resize(strides.size());
  Size rest = load.access.offset - store.access.offset;
  for (const size_t axis : order) {
    const Division division = divide(rest, strides[axis]);
    map.start_[axis] = division.quotient;
    rest = division.remainder;
  }
  if (!rest.is(0)) return std::nullopt;

  Sizes last = map.start_;
  for (size_t own = 0; own < load.access.strides.size(); ++own) {
    const Size stride = load.access.strides[own];
    Step& step = map.steps_.emplace_back();
    if (stride.is(0) || load.extents[own].is(1)) continue;
    const auto axis =
        std::ranges::find_if(order, [&](size_t each) { return divides(strides[each], stride); });
    if (axis == order.end()) return std::nullopt;
    step = {*axis, exact_quotient(stride, strides[*axis]).value_or(0)};
    if (!surely(step.factor > 0)) return std::nullopt;
    last[*axis] += step.factor * (load.extents[own] - 1);
  }
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (!surely(map.start_[axis] >= 0) || !surely(last[axis] < store.extents[axis])) return std::nullopt;
  }
  return map;
}

Access IterationMap::translated(Access access) const {
  for (size_t axis = 0; axis < start_.size(); ++axis) access.offset += start_[axis] * access.strides[axis];
  Sizes strides;
  for (const auto& [axis, factor] : steps_)
    strides.push_back(factor.is(0) ? 0 : factor * access.strides[axis]);
  access.strides = std::move(strides);
  return access;
}

}  // namespace rushlight::core
