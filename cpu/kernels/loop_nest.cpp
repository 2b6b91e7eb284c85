#include "cpu/kernels/loop_nest.h"

#include <algorithm>

#include "runtime/kernel/kernel_watch.h"

namespace rushlight::core::cpu {
namespace {

/// Accesses that move alike and lie closer than this share a pointer.
constexpr int64_t largest_shared_distance = int64_t{1} << 24;
/// A loop's trip counts towards the next poll if it has this many iterations. No step of a register tile
/// does.
constexpr int64_t shortest_counted_trip = 4096;
constexpr int word = sizeof(int64_t);
constexpr int on_the_stack = Access::no_buffer - 1;

}  // namespace

LoopNest::LoopNest(Emitter& emitter, const Kernel& kernel, const Word& buffers)
    : emitter_(emitter),
      kernel_(kernel),
      buffers_(buffers),
      failed_(emitter.label()),
      covered_(kernel.extents.size()) {
  if (!kernel.varying.slots.empty()) size_table_ = emitter_.word(at(buffers_, kernel.varying.table * word));
  if (!polls_for_interrupts(kernel)) return;
  credit_ = emitter_.stack(word, word);
  emitter_.store(*credit_, KernelWatch::interval);
}

Address LoopNest::place_of(int64_t stand_in) const {
  return at(size_table_, kernel_.varying.slot_of(stand_in).value_or(0) * word);
}

Count LoopNest::extent_of(size_t axis) {
  if (!varies(kernel_.extents[axis])) return kernel_.extents[axis];
  return {INT64_MAX, emitter_.word(place_of(kernel_.extents[axis]))};
}

LoopNest::Walk LoopNest::add(const Word& value, int buffer, int64_t offset, int64_t size, Shape strides,
                             Group group) {
  strides.resize(kernel_.extents.size());
  pointers_.push_back(
      {value, buffer, offset, size, std::move(strides), group, Shape(kernel_.extents.size())});
  return {pointers_.size() - 1, 0};
}

LoopNest::Walk LoopNest::add(const Access& access, Group group) {
  const int64_t size = access.buffer == Access::no_buffer ? 1 : element_size(access.dtype);
  Shape strides = access.strides;
  strides.resize(kernel_.extents.size());
  for (size_t index = 0; index < pointers_.size(); ++index) {
    const Pointer& known = pointers_[index];
    if (known.buffer != access.buffer || known.group != group || known.size != size ||
        known.strides != strides)
      continue;
    const int64_t distance = (access.offset - known.offset) * size;
    const bool is_fixed = distance == 0 || (!varies(access.offset) && !varies(known.offset));
    if (is_fixed && std::abs(distance) < largest_shared_distance) return {index, distance};
  }
  const Word value = access.buffer == Access::no_buffer ? emitter_.word(0)
                                                        : emitter_.word(at(buffers_, access.buffer * word));
  advance(value, access.offset, size);
  return add(value, access.buffer, access.offset, size, std::move(strides), group);
}

LoopNest::Walk LoopNest::add(const Address& stack_area, DType dtype, const Shape& strides, Group group) {
  return add(emitter_.address_of(stack_area), on_the_stack, 0, element_size(dtype), strides, group);
}

Address LoopNest::address(Walk walk) {
  const Pointer& pointer = pointers_[walk.pointer];
  Word base = pointer.value;
  for (size_t axis = 0; axis < pointer.ahead.size(); ++axis) {
    const int64_t factor = pointer.ahead[axis] * pointer.size;
    if (factor == 0) continue;
    if (!varies(pointer.strides[axis])) {
      walk.displacement += factor * pointer.strides[axis];
      continue;
    }
    const Word moved = times(pointer.strides[axis], factor);
    emitter_.add(moved, std::exchange(base, moved));
  }
  return at(base, walk.displacement);
}

/// Only `number` may be a stand-in.
Word LoopNest::times(int64_t number, int64_t factor) {
  return varies(number) ? emitter_.product(place_of(number), factor) : emitter_.word(number * factor);
}

/// By `elements` times `factor` bytes.
void LoopNest::advance(const Word& pointer, int64_t elements, int64_t factor) {
  const int64_t bytes = elements * factor;
  if (bytes != 0) emitter_.add(pointer, varies(elements) ? Source(times(elements, factor)) : Source(bytes));
}

void LoopNest::advance_all(size_t axis, int64_t steps, int groups) {
  for (const Pointer& pointer : pointers_) {
    if ((pointer.group & groups) != 0) advance(pointer.value, pointer.strides[axis], steps * pointer.size);
  }
}

void LoopNest::rewind_all(size_t axis, const Word& steps, int groups) {
  for (const Pointer& pointer : pointers_) {
    const int64_t stride = pointer.strides[axis];
    if ((pointer.group & groups) == 0 || stride == 0) continue;
    const Word distance = times(stride, pointer.size);
    emitter_.multiply(distance, steps);
    emitter_.subtract(pointer.value, distance);
  }
}

void LoopNest::ahead(size_t axis, int64_t steps, int groups, const Emit& body) {
  const auto shift = [&](int64_t by) {
    for (Pointer& pointer : pointers_) pointer.ahead[axis] += (pointer.group & groups) != 0 ? by : 0;
  };
  shift(steps);
  body();
  shift(-steps);
}

void LoopNest::poll_if_long(size_t loop_axis) {
  int64_t fixed = 1;
  Shape varying;
  for (size_t axis = 0; axis < covered_.size(); ++axis) {
    const int64_t count = covered_[axis] != 0 ? covered_[axis] : kernel_.extents[axis];
    if (covered_[axis] == 0 && varies(count)) {
      varying.push_back(count);
    } else {
      fixed = std::min(fixed * std::min(count, KernelWatch::interval), KernelWatch::interval);
    }
  }
  // No buffer's size bounds the length of a loop that reads the same elements in each trip.
  const bool stands_still = std::ranges::all_of(
      kernel_.inner.accesses, [&](const Access& access) { return access.strides[loop_axis] == 0; });
  if (varying.empty() && fixed < shortest_counted_trip && !(stands_still && loop_axis >= kernel_.kept))
    return;
  const Word iterations = emitter_.word(fixed);
  for (const int64_t extent : varying) emitter_.multiply(iterations, place_of(extent));
  const Word left = emitter_.word(*credit_);
  emitter_.subtract(left, iterations);
  emitter_.store(*credit_, left);
  const Label go_on = emitter_.label();
  emitter_.jump_if(left, Condition::Greater, 0, go_on);
  emitter_.call(KernelWatch::poll, {emitter_.address_of(*credit_)});
  emitter_.jump_if(emitter_.word(*credit_), Condition::Less, 0, failed_);
  emitter_.bind(go_on);
}

void LoopNest::emit_trip(size_t axis, const Count& count, int groups, const EmitPart& body) {
  const int64_t before = std::exchange(covered_[axis], count.most);
  if (credit_ && (groups & inner) != 0) poll_if_long(axis);
  body(count);
  covered_[axis] = before;
}

void LoopNest::in_varying_parts(size_t axis, const Count& extent, const Shape& parts, int groups,
                                const EmitPart& body) {
  const Word left = emitter_.word(extent.source());
  int64_t most = extent.most;
  for (const int64_t part : parts) {
    if (part > most) continue;
    const Label again = emitter_.label();
    const Label done = emitter_.label();
    emitter_.jump_if(left, Condition::Less, part, done);
    emitter_.bind(again);
    emit_trip(axis, part, groups, body);
    advance_all(axis, part, groups);
    emitter_.subtract(left, part);
    emitter_.jump_if(left, Condition::GreaterEqual, part, again);
    emitter_.bind(done);
    most = part - 1;
  }
  if (most > 0) {
    const Label done = emitter_.label();
    emitter_.jump_if(left, Condition::Equal, 0, done);
    emit_trip(axis, most == 1 ? Count(1) : Count(most, left), groups, body);
    emitter_.bind(done);
  }
  const Word covered = emitter_.word(extent.source());
  emitter_.subtract(covered, left);
  rewind_all(axis, covered, groups);
}

void LoopNest::in_parts(size_t axis, const Count& extent, int64_t part, int groups, const EmitPart& body,
                        const Shape& smaller) {
  if (extent.actual) {
    Shape parts{part};
    parts.insert(parts.end(), smaller.begin(), smaller.end());
    return in_varying_parts(axis, extent, parts, groups, body);
  }
  const int64_t trips = extent.most / part;
  if (trips == 1) emit_trip(axis, part, groups, body);
  if (trips > 1) {
    const Word left = emitter_.word(trips);
    const Label again = emitter_.label();
    emitter_.bind(again);
    emit_trip(axis, part, groups, body);
    advance_all(axis, part, groups);
    emitter_.count_down(left, again);
    advance_all(axis, -trips * part, groups);
  }
  if (extent.most % part != 0)
    ahead(axis, trips * part, groups, [&] { emit_trip(axis, extent.most % part, groups, body); });
}

void LoopNest::over(std::span<const size_t> axes, int groups, const Emit& body) {
  if (axes.empty()) return body();
  in_parts(axes[0], extent_of(axes[0]), 1, groups,
           [&](const Count& /*count*/) { over(axes.subspan(1), groups, body); });
}

}  // namespace rushlight::core::cpu
