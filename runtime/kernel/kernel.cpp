#include "runtime/kernel/kernel.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "runtime/support/error.h"

namespace rushlight::core {
namespace {

void add_strides(Body& body, ScalarOp op, std::vector<Shape*>& strides) {
  for (const Instruction& instruction : body.instructions) {
    if (instruction.op != op) continue;
    Shape* found = &body.accesses[instruction.immediate].strides;
    if (std::ranges::find(strides, found) == strides.end()) strides.push_back(found);
  }
}

/// Stores come first, because their order in memory should decide the order of the loops.
std::vector<Shape*> strides_of(std::initializer_list<Body*> bodies) {
  std::vector<Shape*> strides;
  for (const ScalarOp op : {ScalarOp::Store, ScalarOp::Load, ScalarOp::Index, ScalarOp::Random,
                            ScalarOp::Gather, ScalarOp::Scatter}) {
    for (Body* body : bodies) add_strides(*body, op, strides);
  }
  return strides;
}

template <class T>
uint64_t identity_bits(Reduction reduction) {
  using Limits = std::numeric_limits<T>;
  const T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  const T lowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  const T neutral = reduction == Reduction::Product ? 1 : 0;
  const T identity = reduction == Reduction::Max ? lowest : reduction == Reduction::Min ? highest : neutral;
  return std::bit_cast<std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>(identity);
}

}  // namespace

uint64_t identity_bits(Reduction reduction, DType type) {
  if (is_floating(type))
    return type == DType::F32 ? identity_bits<float>(reduction) : identity_bits<double>(reduction);
  return type == DType::I32 ? identity_bits<int32_t>(reduction) : identity_bits<int64_t>(reduction);
}

Reach Access::reach(const Shape& extents) const {
  Layout walked{dtype, {extents.begin(), extents.nth(strides.size())}, strides};
  if (is_indexed()) {
    walked.sizes.push_back(limit);
    walked.strides.push_back(jump);
  }
  return walked.reach();
}

std::optional<int> VaryingNumbers::slot_of(int64_t number) const {
  const auto found = std::ranges::find(slots, number, &std::pair<int64_t, int>::first);
  return found == slots.end() ? std::nullopt : std::optional(found->second);
}

bool Body::contains(ScalarOp op) const {
  return std::ranges::any_of(instructions,
                             [&](const Instruction& instruction) { return instruction.op == op; });
}

DType Kernel::accumulator_type() const {
  for (const Instruction& instruction : inner.instructions) {
    if (instruction.op == ScalarOp::Accumulate) return instruction.type;
  }
  throw_internal("a kernel without a reduction has no accumulator");
}

size_t simplify_axes(Shape& extents, size_t first, size_t last, std::span<Shape* const> strides) {
  const auto for_each_list = [&](auto change) {
    change(extents);
    for (Shape* list : strides) change(*list);
  };
  const auto erase_axis = [&](size_t axis) {
    for_each_list([&](Shape& list) { list.erase(list.nth(axis)); });
    --last;
  };
  for (size_t axis = last; axis-- > first;) {
    if (extents[axis] == 1) erase_axis(axis);
  }
  if (strides.empty()) return last;
  const Shape& guide = *strides[0];
  for (size_t next = first + 1; next < last; ++next) {
    for (size_t axis = next; axis > first && std::abs(guide[axis - 1]) < std::abs(guide[axis]); --axis) {
      for_each_list([&](Shape& list) { std::swap(list[axis - 1], list[axis]); });
    }
  }
  for (size_t axis = last; axis-- > first + 1;) {
    const auto continues = [&](const Shape* list) {
      return (*list)[axis - 1] == (*list)[axis] * extents[axis];
    };
    if (!std::ranges::all_of(strides, continues)) continue;
    extents[axis] *= extents[axis - 1];
    erase_axis(axis - 1);
  }
  return last;
}

void simplify_axes(Kernel& kernel) {
  ensure(!kernel.tiling, "a tiled kernel's axes are fixed");
  simplify_axes(kernel.extents, kernel.kept, kernel.extents.size(), strides_of({&kernel.inner}));
  kernel.kept = simplify_axes(kernel.extents, 0, kernel.kept, strides_of({&kernel.outer, &kernel.inner}));
}

void prune(Body& body) {
  std::vector<char> live(body.instructions.size());
  for (size_t index = live.size(); index-- > 0;) {
    live[index] = live[index] || has_effect(body.instructions[index].op);
    for (const int operand : body.instructions[index].operands) {
      if (live[index] && operand != Instruction::absent) live[operand] = true;
    }
  }
  Body pruned;
  pruned.instructions.reserve(live.size());
  std::vector<int> renumbered(live.size());
  for (size_t index = 0; index < live.size(); ++index) {
    if (!live[index]) continue;
    Instruction instruction = body.instructions[index];
    for (int& operand : instruction.operands) {
      if (operand != Instruction::absent) operand = renumbered[operand];
    }
    if (has_access(instruction.op)) {
      pruned.accesses.push_back(body.accesses[instruction.immediate]);
      instruction.immediate = pruned.accesses.size() - 1;
    }
    renumbered[index] = static_cast<int>(pruned.instructions.size());
    pruned.instructions.push_back(instruction);
  }
  body = std::move(pruned);
}

}  // namespace rushlight::core
