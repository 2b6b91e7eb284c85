#include "cpu/kernels/loop_nest.h"

#include <algorithm>

#include "cpu/kernels/schedule.h"
#include "runtime/kernel/kernel_watch.h"

namespace rushlight::core::cpu {
namespace {

/// Accesses that move alike and lie closer than this share a pointer.
constexpr int64_t largest_shared_distance = int64_t{1} << 24;
/// A loop's trip counts towards the next poll if it has this many iterations. No step of a register tile
/// does.
constexpr int64_t shortest_counted_trip = 4096;
/// In bytes. Nothing bounds the reach of an axis whose extent varies, and up to 128 of its steps are
/// unrolled.
constexpr int64_t longest_displaced_step = int64_t{1} << 20;
constexpr int word = sizeof(int64_t);
constexpr int on_the_stack = Access::no_buffer - 1;

}  // namespace

LoopNest::LoopNest(Emitter& emitter, const Kernel& kernel, const Address& buffers, const Label& failed)
    : emitter_(emitter),
      kernel_(kernel),
      buffers_(buffers),
      failed_(failed),
      covered_(kernel.extents.size()) {
  if (!kernel.parameters.empty()) parameters_ = address_of_buffer(kernel.parameter_buffer);
  prologue_ = emitter_.mark();
  if (!polls_for_interrupts(kernel)) return;
  credit_ = emitter_.stack(word, word);
  emitter_.store(*credit_, KernelWatch::interval);
}

Word LoopNest::address_of_buffer(int64_t buffer) { return emitter_.word(displaced(buffers_, buffer * word)); }

Address LoopNest::place_of(Size size) const {
  return at(parameters_, static_cast<int64_t>(kernel_.parameter_of(size)) * word);
}

Word LoopNest::times(Size size, int64_t factor) {
  return size.is_constant() ? emitter_.word(size.exact() * factor) : emitter_.product(place_of(size), factor);
}

bool LoopNest::is_displacement(size_t axis, Size stride, int64_t bytes) const {
  return stride.is_constant() &&
         (kernel_.extents[axis].is_constant() || std::abs(stride.exact()) <= longest_displaced_step / bytes);
}

Count LoopNest::extent_of(size_t axis) {
  const Size extent = kernel_.extents[axis];
  if (extent.is_constant()) return extent.exact();
  return {INT64_MAX, emitter_.word(place_of(extent))};
}

LoopNest::Walk LoopNest::add(const Word& value, int buffer, Size offset, int64_t size, Sizes strides,
                             Group group) {
  strides.resize(kernel_.extents.size());
  pointers_.push_back(
      {value, buffer, offset, size, std::move(strides), group, Shape(kernel_.extents.size())});
  return {pointers_.size() - 1, 0};
}

LoopNest::Walk LoopNest::add(const Access& access, Group group) {
  const int64_t size = access.buffer == Access::no_buffer ? 1 : element_size(access.dtype);
  Sizes strides = access.strides;
  strides.resize(kernel_.extents.size());
  for (size_t index = 0; index < pointers_.size(); ++index) {
    const Pointer& known = pointers_[index];
    if (known.buffer != access.buffer || known.group != group || known.size != size ||
        !same(known.strides, strides))
      continue;
    if (same(access.offset, known.offset)) return {index, 0};
    if (!access.offset.is_constant() || !known.offset.is_constant()) continue;
    const int64_t bytes = (access.offset.exact() - known.offset.exact()) * size;
    if (std::abs(bytes) < largest_shared_distance) return {index, bytes};
  }
  const Word value = access.buffer == Access::no_buffer ? emitter_.word(0) : address_of_buffer(access.buffer);
  if (!access.offset.is(0))
    emitter_.add(value,
                 access.offset.is_constant() ? distance(access.offset, size) : times(access.offset, size));
  return add(value, access.buffer, access.offset, size, std::move(strides), group);
}

LoopNest::Walk LoopNest::add(const Address& stack_area, DType dtype, const Shape& strides, Group group) {
  return add(emitter_.address_of(stack_area), on_the_stack, 0, element_size(dtype), sizes_of(strides), group);
}

Address LoopNest::address(Walk walk) {
  Pointer& pointer = pointers_[walk.pointer];
  Shape steps = pointer.ahead;
  for (size_t axis = 0; axis < steps.size(); ++axis) {
    if (steps[axis] != 0 && is_displacement(axis, pointer.strides[axis], pointer.size))
      walk.displacement += std::exchange(steps[axis], 0) * pointer.size * pointer.strides[axis].exact();
  }
  if (std::ranges::count(steps, 0) == std::ssize(steps)) return at(pointer.value, walk.displacement);
  if (!pointer.moved || pointer.moved_by != steps) {
    Address moved = at(pointer.value);
    for (size_t axis = 0; axis < steps.size(); ++axis)
      moved = stepped(moved, pointer.strides[axis], steps[axis] * pointer.size);
    pointer.moved = moved.baseReg().as<Word>();
    pointer.moved_by = steps;
  }
  return at(*pointer.moved, walk.displacement);
}

Address LoopNest::stepped(const Address& address, Size stride, int64_t factor) {
  if (factor == 0) return address;
  const Word moved = emitter_.word(distance(stride, factor));
  emitter_.add(moved, address.baseReg().as<Word>());
  return at(moved, address.offset());
}

/// `stride * factor`. If that varies, the prologue works it out, so that no loop multiplies.
Source LoopNest::distance(Size stride, int64_t factor) {
  if (stride.is_constant()) return stride.exact() * factor;
  const auto [entry, is_new] = distances_.try_emplace({kernel_.parameter_of(stride), factor});
  Address& slot = entry->second;
  if (is_new) {
    slot = emitter_.stack(word, word);
    emitter_.insert_at(prologue_, [&] { emitter_.store(slot, times(stride, factor)); });
  }
  return slot;
}

void LoopNest::advance_all(size_t axis, int64_t steps, int groups) {
  for (const Pointer& pointer : pointers_) {
    if ((pointer.group & groups) != 0 && !pointer.strides[axis].is(0))
      emitter_.add(pointer.value, distance(pointer.strides[axis], steps * pointer.size));
  }
}

/// Saves the pointers on the stack, where they take no register from the loops.
void LoopNest::restoring_pointers(size_t axis, int groups, const Emit& loops) {
  std::vector<std::pair<Word, Address>> saved;
  for (const Pointer& pointer : pointers_) {
    if ((pointer.group & groups) != 0 && !pointer.strides[axis].is(0))
      saved.emplace_back(pointer.value, emitter_.stack(word, word));
  }
  for (const auto& [value, slot] : saved) emitter_.store(slot, value);
  loops();
  for (const auto& [value, slot] : saved) emitter_.assign(value, slot);
}

void LoopNest::ahead(size_t axis, int64_t steps, int groups, const Emit& body) {
  const auto shift = [&](int64_t by) {
    for (Pointer& pointer : pointers_) pointer.ahead[axis] += (pointer.group & groups) != 0 ? by : 0;
  };
  shift(steps);
  body();
  shift(-steps);
}

/// Returns whether it polls, and the trip is so short that the loops in it need not.
bool LoopNest::poll_if_long(size_t loop_axis) {
  int64_t fixed = 1;
  Sizes varying;
  for (size_t axis = 0; axis < covered_.size(); ++axis) {
    const Size count = covered_[axis] != 0 ? covered_[axis] : kernel_.extents[axis];
    if (count.is_constant()) {
      fixed = std::min(fixed * std::min(count.exact(), KernelWatch::interval), KernelWatch::interval);
    } else {
      varying.push_back(count);
    }
  }
  // No buffer's size bounds the length of a loop that reads the same elements in each trip.
  const bool stands_still = std::ranges::all_of(
      kernel_.inner.accesses, [&](const Access& access) { return access.strides[loop_axis].is(0); });
  if (varying.empty() && fixed < shortest_counted_trip && !(stands_still && loop_axis >= kernel_.kept))
    return false;
  const Word iterations = emitter_.word(fixed);
  for (const Size extent : varying) emitter_.multiply(iterations, place_of(extent));
  const Word left = emitter_.word(*credit_);
  emitter_.subtract(left, iterations);
  emitter_.store(*credit_, left);
  const Label go_on = emitter_.label();
  emitter_.jump_if(left, Condition::Greater, 0, go_on);
  emitter_.call(KernelWatch::poll, {emitter_.address_of(*credit_)});
  emitter_.jump_if(emitter_.word(*credit_), Condition::Less, 0, failed_);
  if (after_poll_) after_poll_();
  emitter_.bind(go_on);
  return varying.empty() && fixed < KernelWatch::interval;
}

void LoopNest::without_polls(const Emit& loops) {
  const bool was_counted = std::exchange(is_counted_, true);
  loops();
  is_counted_ = was_counted;
}

void LoopNest::emit_trip(size_t axis, const Count& count, int groups, const EmitPart& body) {
  // Jumps and changes of the pointers come only between trips.
  const auto forget_moves = [&] {
    for (Pointer& pointer : pointers_) pointer.moved.reset();
  };
  const int64_t before = std::exchange(covered_[axis], count.most);
  const bool was_counted = is_counted_;
  // A kernel with parameters polls however small it is, so there the polls must stay out of the tiles.
  if (credit_ && (groups & inner) != 0 && !is_counted_)
    is_counted_ = poll_if_long(axis) && !kernel_.parameters.empty();
  forget_moves();
  body(count);
  forget_moves();
  is_counted_ = was_counted;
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
}

void LoopNest::in_parts(size_t axis, const Count& extent, int64_t part, int groups, const EmitPart& body,
                        const Shape& smaller) {
  if (extent.actual) {
    Shape parts{part};
    parts.insert(parts.end(), smaller.begin(), smaller.end());
    return restoring_pointers(axis, groups, [&] { in_varying_parts(axis, extent, parts, groups, body); });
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

/// Jumps unless `left` rows start with a tile of this height. The higher tiles have had their turn.
void LoopNest::jump_unless_first(const Word& left, int64_t height, const Shape& first_heights,
                                 const Label& target) {
  int64_t always_from = std::ssize(first_heights);
  while (first_heights[always_from - 1] >= height) --always_from;
  const Label go_on = emitter_.label();
  for (int64_t rows = height; rows < always_from; ++rows) {
    if (first_heights[rows] == height) emitter_.jump_if(left, Condition::Equal, rows, go_on);
  }
  emitter_.jump_if(left, Condition::Less, always_from, target);
  emitter_.bind(go_on);
}

void LoopNest::in_tiles(size_t axis, const Count& extent, int64_t most, int groups, const EmitPart& body) {
  if (!extent.actual) return in_parts(axis, extent, most, groups, body);
  const Shape first_heights = first_tile_heights(most);
  restoring_pointers(axis, groups, [&] {
    const Word left = emitter_.word(extent.source());
    for (const int64_t height : tile_heights(most)) {
      const Label again = emitter_.label();
      const Label done = emitter_.label();
      emitter_.bind(again);
      jump_unless_first(left, height, first_heights, done);
      emit_trip(axis, height, groups, body);
      advance_all(axis, height, groups);
      emitter_.subtract(left, height);
      emitter_.jump(again);
      emitter_.bind(done);
    }
  });
}

void LoopNest::in_blocks(size_t axis, const Count& extent, int64_t most, int groups, const EmitPart& body) {
  if (!extent.actual || most == 1) return in_parts(axis, extent, most, groups, body);
  restoring_pointers(axis, groups, [&] {
    const Word left = emitter_.word(extent.source());
    const Label again = emitter_.label();
    const Label counted = emitter_.label();
    emitter_.bind(again);
    const Word count = emitter_.word(left);
    emitter_.jump_if(count, Condition::LessEqual, most, counted);
    emitter_.assign(count, most);
    emitter_.bind(counted);
    emit_trip(axis, {most, count}, groups, body);
    advance_all(axis, most, groups);
    emitter_.subtract(left, most);
    emitter_.jump_if(left, Condition::Greater, 0, again);
  });
}

void LoopNest::over(std::span<const size_t> axes, int groups, const Emit& body) {
  if (axes.empty()) return body();
  in_parts(axes[0], extent_of(axes[0]), 1, groups,
           [&](const Count& /*count*/) { over(axes.subspan(1), groups, body); });
}

}  // namespace rushlight::core::cpu
