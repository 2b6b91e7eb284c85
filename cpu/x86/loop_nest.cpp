#include "cpu/x86/loop_nest.h"

namespace rushlight::core::cpu {
namespace {

/// Accesses that move alike and lie closer than this share a pointer.
constexpr int64_t largest_shared_distance = int64_t{1} << 24;
constexpr int on_the_stack = Access::no_buffer - 1;

}  // namespace

Shape LoopNest::byte_strides(Shape strides, int64_t size) const {
  for (int64_t& stride : strides) stride *= size;
  strides.resize(extents_.size());
  return strides;
}

LoopNest::Walk LoopNest::add(const Access& access, Group group) {
  const int64_t size = access.buffer == Access::no_buffer ? 1 : element_size(access.dtype);
  const Shape strides = byte_strides(access.strides, size);
  const int64_t offset = access.offset * size;
  for (size_t index = 0; index < pointers_.size(); ++index) {
    const Pointer& known = pointers_[index];
    const bool moves_alike =
        known.buffer == access.buffer && known.group == group && known.byte_strides == strides;
    if (moves_alike && std::abs(offset - known.offset) < largest_shared_distance)
      return {index, offset - known.offset};
  }
  const x86::Gp value = cc_.newUIntPtr();
  if (access.buffer == Access::no_buffer) {
    cc_.mov(value, 0);
  } else {
    cc_.mov(value, x86::qword_ptr(buffers_, access.buffer * static_cast<int>(sizeof(void*))));
  }
  advance(value, offset);
  pointers_.push_back({value, access.buffer, offset, strides, group});
  return {pointers_.size() - 1, 0};
}

LoopNest::Walk LoopNest::add(const x86::Mem& stack_area, DType dtype, const Shape& strides, Group group) {
  const x86::Gp value = cc_.newUIntPtr();
  cc_.lea(value, stack_area);
  pointers_.push_back({value, on_the_stack, 0, byte_strides(strides, element_size(dtype)), group});
  return {pointers_.size() - 1, 0};
}

x86::Mem LoopNest::address(Walk walk) const {
  const Pointer& pointer = pointers_[walk.pointer];
  return displaced(x86::ptr(pointer.value), walk.displacement + pointer.ahead);
}

void LoopNest::advance(const x86::Gp& pointer, int64_t bytes) {
  if (bytes == 0) return;
  if (bytes == static_cast<int32_t>(bytes)) {
    cc_.add(pointer, bytes);
    return;
  }
  const x86::Gp distance = cc_.newInt64();
  cc_.mov(distance, bytes);
  cc_.add(pointer, distance);
}

void LoopNest::advance_all(size_t axis, int64_t steps, int groups) {
  for (const Pointer& pointer : pointers_) {
    if ((pointer.group & groups) != 0) advance(pointer.value, steps * pointer.byte_strides[axis]);
  }
}

void LoopNest::ahead(size_t axis, int64_t steps, int groups, const Emit& body) {
  const auto shift = [&](int64_t by) {
    for (Pointer& pointer : pointers_)
      pointer.ahead += (pointer.group & groups) != 0 ? by * pointer.byte_strides[axis] : 0;
  };
  shift(steps);
  body();
  shift(-steps);
}

void LoopNest::in_parts(size_t axis, int64_t extent, int64_t part, int groups, const EmitPart& body) {
  const int64_t trips = extent / part;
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
  if (extent % part != 0) ahead(axis, trips * part, groups, [&] { body(extent % part); });
}

void LoopNest::over(std::span<const size_t> axes, int groups, const Emit& body) {
  if (axes.empty()) return body();
  in_parts(axes[0], extents_[axes[0]], 1, groups,
           [&](int64_t /*count*/) { over(axes.subspan(1), groups, body); });
}

}  // namespace rushlight::core::cpu
