#include "cpu/x86/loop_nest.h"

namespace rushlight::core::cpu {
namespace {

/// Accesses that move alike and lie closer than this share a pointer.
constexpr int64_t largest_shared_distance = int64_t{1} << 24;
constexpr int word = sizeof(int64_t);
constexpr int on_the_stack = Access::no_buffer - 1;

}  // namespace

LoopNest::LoopNest(x86::Compiler& compiler, const Kernel& kernel, const x86::Gp& buffers)
    : cc_(compiler), kernel_(kernel), buffers_(buffers) {
  if (kernel.varying.slots.empty()) return;
  size_table_ = cc_.newUIntPtr();
  cc_.mov(size_table_, x86::qword_ptr(buffers_, kernel.varying.table * word));
}

x86::Mem LoopNest::place_of(int64_t stand_in) const {
  return x86::qword_ptr(size_table_, kernel_.varying.slot_of(stand_in).value_or(0) * word);
}

Count LoopNest::extent_of(size_t axis) {
  if (!varies(kernel_.extents[axis])) return kernel_.extents[axis];
  const x86::Gp extent = cc_.newInt64();
  cc_.mov(extent, place_of(kernel_.extents[axis]));
  return {INT64_MAX, extent};
}

LoopNest::Walk LoopNest::add(const x86::Gp& value, int buffer, int64_t offset, int64_t size, Shape strides,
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
  const x86::Gp value = cc_.newUIntPtr();
  if (access.buffer == Access::no_buffer) {
    cc_.mov(value, 0);
  } else {
    cc_.mov(value, x86::qword_ptr(buffers_, access.buffer * word));
  }
  advance(value, access.offset, size);
  return add(value, access.buffer, access.offset, size, std::move(strides), group);
}

LoopNest::Walk LoopNest::add(const x86::Mem& stack_area, DType dtype, const Shape& strides, Group group) {
  const x86::Gp value = cc_.newUIntPtr();
  cc_.lea(value, stack_area);
  return add(value, on_the_stack, 0, element_size(dtype), strides, group);
}

x86::Mem LoopNest::address(Walk walk) {
  const Pointer& pointer = pointers_[walk.pointer];
  x86::Gp base = pointer.value;
  for (size_t axis = 0; axis < pointer.ahead.size(); ++axis) {
    const int64_t factor = pointer.ahead[axis] * pointer.size;
    if (factor == 0) continue;
    if (!varies(pointer.strides[axis])) {
      walk.displacement += factor * pointer.strides[axis];
      continue;
    }
    const x86::Gp moved = cc_.newUIntPtr();
    cc_.imul(moved, place_of(pointer.strides[axis]), factor);
    cc_.add(moved, std::exchange(base, moved));
  }
  return displaced(x86::ptr(base), walk.displacement);
}

/// By `elements` times `factor` bytes. Only the first may be a stand-in.
void LoopNest::advance(const x86::Gp& pointer, int64_t elements, int64_t factor) {
  const int64_t bytes = elements * factor;
  if (bytes == 0) return;
  if (!varies(elements) && bytes == static_cast<int32_t>(bytes)) {
    cc_.add(pointer, bytes);
    return;
  }
  const x86::Gp distance = cc_.newInt64();
  cc_.mov(distance, varies(elements) ? factor : bytes);
  if (varies(elements)) cc_.imul(distance, place_of(elements));
  cc_.add(pointer, distance);
}

void LoopNest::advance_all(size_t axis, int64_t steps, int groups) {
  for (const Pointer& pointer : pointers_) {
    if ((pointer.group & groups) != 0) advance(pointer.value, pointer.strides[axis], steps * pointer.size);
  }
}

void LoopNest::rewind_all(size_t axis, const x86::Gp& steps, int groups) {
  for (const Pointer& pointer : pointers_) {
    const int64_t stride = pointer.strides[axis];
    if ((pointer.group & groups) == 0 || stride == 0) continue;
    const x86::Gp distance = cc_.newInt64();
    cc_.mov(distance, varies(stride) ? pointer.size : pointer.size * stride);
    if (varies(stride)) cc_.imul(distance, place_of(stride));
    cc_.imul(distance, steps);
    cc_.sub(pointer.value, distance);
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

void LoopNest::in_varying_parts(size_t axis, const Count& extent, const Shape& parts, int groups,
                                const EmitPart& body) {
  const x86::Gp whole = extent.actual.value_or(x86::Gp());
  const x86::Gp left = cc_.newInt64();
  cc_.mov(left, whole);
  int64_t most = extent.most;
  for (const int64_t part : parts) {
    if (part > most) continue;
    const asmjit::Label again = cc_.newLabel();
    const asmjit::Label done = cc_.newLabel();
    cc_.cmp(left, part);
    cc_.jl(done);
    cc_.bind(again);
    body(part);
    advance_all(axis, part, groups);
    cc_.sub(left, part);
    cc_.cmp(left, part);
    cc_.jge(again);
    cc_.bind(done);
    most = part - 1;
  }
  if (most > 0) {
    const asmjit::Label done = cc_.newLabel();
    cc_.test(left, left);
    cc_.jz(done);
    body(most == 1 ? Count(1) : Count(most, left));
    cc_.bind(done);
  }
  cc_.neg(left);
  cc_.add(left, whole);
  rewind_all(axis, left, groups);
}

void LoopNest::in_parts(size_t axis, const Count& extent, int64_t part, int groups, const EmitPart& body,
                        const Shape& smaller) {
  if (extent.actual) {
    Shape parts{part};
    parts.insert(parts.end(), smaller.begin(), smaller.end());
    return in_varying_parts(axis, extent, parts, groups, body);
  }
  const int64_t trips = extent.most / part;
  if (trips == 1) body(part);
  if (trips > 1) {
    const x86::Gp left = cc_.newInt64();
    const asmjit::Label again = cc_.newLabel();
    cc_.mov(left, trips);
    cc_.bind(again);
    body(part);
    advance_all(axis, part, groups);
    cc_.dec(left);
    cc_.jnz(again);
    advance_all(axis, -trips * part, groups);
  }
  if (extent.most % part != 0) ahead(axis, trips * part, groups, [&] { body(extent.most % part); });
}

void LoopNest::over(std::span<const size_t> axes, int groups, const Emit& body) {
  if (axes.empty()) return body();
  in_parts(axes[0], extent_of(axes[0]), 1, groups,
           [&](const Count& /*count*/) { over(axes.subspan(1), groups, body); });
}

}  // namespace rushlight::core::cpu
