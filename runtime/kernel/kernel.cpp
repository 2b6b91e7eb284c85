#include "runtime/kernel/kernel.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "runtime/kernel/axes.h"
#include "runtime/support/error.h"

namespace rushlight::core {
namespace {

void add_strides(Body& body, ScalarOp op, std::vector<Sizes*>& strides) {
  for (const Instruction& instruction : body.instructions) {
    if (instruction.op != op) continue;
    Sizes* found = &body.accesses[instruction.immediate].strides;
    if (std::ranges::find(strides, found) == strides.end()) strides.push_back(found);
  }
}

/// Stores come first, because their order in memory should decide the order of the loops.
std::vector<Sizes*> strides_of(std::initializer_list<Body*> bodies) {
  std::vector<Sizes*> strides;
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

/// Larger for a stride that belongs further out. Where samples tie, a stride that varies can only grow.
std::pair<int64_t, bool> rank_of_stride(Size stride) {
  return {std::abs(stride.sample()), !stride.is_constant()};
}

template <class N>
size_t simplify_range(Numbers<N>& extents, size_t first, size_t last, std::span<Numbers<N>* const> strides) {
  const auto for_each_list = [&](auto change) {
    change(extents);
    for (Numbers<N>* list : strides) change(*list);
  };
  const auto erase_axis = [&](size_t axis) {
    for_each_list([&](Numbers<N>& list) { list.erase(list.nth(axis)); });
    --last;
  };
  for (size_t axis = last; axis-- > first;) {
    if (same(extents[axis], 1)) erase_axis(axis);
  }
  if (strides.empty()) return last;
  const Numbers<N>& guide = *strides[0];
  for (size_t next = first + 1; next < last; ++next) {
    for (size_t axis = next; axis > first && rank_of_stride(guide[axis - 1]) < rank_of_stride(guide[axis]);
         --axis) {
      for_each_list([&](Numbers<N>& list) { std::swap(list[axis - 1], list[axis]); });
    }
  }
  for (size_t axis = last; axis-- > first + 1;) {
    const auto continues = [&](const Numbers<N>* list) {
      return same((*list)[axis - 1], (*list)[axis] * extents[axis]);
    };
    if (!std::ranges::all_of(strides, continues)) continue;
    extents[axis] *= extents[axis - 1];
    erase_axis(axis - 1);
  }
  return last;
}

size_t position_in(const Sizes& sizes, Size size) {
  return std::ranges::find_if(sizes, [&](Size other) { return same(other, size); }) - sizes.begin();
}

}  // namespace

uint64_t identity_bits(Reduction reduction, DType type) {
  if (is_floating(type))
    return type == DType::F32 ? identity_bits<float>(reduction) : identity_bits<double>(reduction);
  return type == DType::I32 ? identity_bits<int32_t>(reduction) : identity_bits<int64_t>(reduction);
}

std::optional<SymbolicReach> Access::reach(const Sizes& extents) const {
  SymbolicLayout walked{dtype, {extents.begin(), extents.nth(strides.size())}, strides};
  if (is_indexed()) {
    walked.sizes.push_back(limit);
    walked.strides.push_back(jump);
  }
  if (is_constant(walked)) {
    const Reach reach = exact(walked).reach();
    return SymbolicReach{reach.low, reach.high};
  }
  if (std::ranges::any_of(walked.sizes, [](Size size) { return size.is(0); })) return SymbolicReach{};
  SymbolicReach reach{0, 1};
  for (size_t axis = 0; axis < walked.sizes.size(); ++axis) {
    if (walked.sizes[axis].is(1)) continue;
    const Size stride = walked.strides[axis];
    const bool ascends = proven(stride >= 0);
    if (!ascends && !proven(stride <= 0)) return std::nullopt;
    (ascends ? reach.high : reach.low) += (walked.sizes[axis] - 1) * stride;
  }
  return reach;
}

bool operator==(const Access& a, const Access& b) {
  return a.buffer == b.buffer && a.dtype == b.dtype && same(a.offset, b.offset) &&
         same(a.strides, b.strides) && same(a.jump, b.jump) && same(a.limit, b.limit) &&
         a.combination == b.combination;
}

size_t Kernel::parameter_of(Size size) const {
  const size_t position = position_in(parameters, size);
  ensure(position < parameters.size(), "a size that varies is not among the kernel's parameters");
  return position;
}

bool Body::contains(ScalarOp op) const {
  return std::ranges::any_of(instructions,
                             [&](const Instruction& instruction) { return instruction.op == op; });
}

bool Kernel::multiplies_plain_floats() const {
  const DType type = accumulator_type();
  return is_floating(type) &&
         std::ranges::all_of(inner.accesses, [&](const Access& access) { return access.dtype == type; });
}

DType Kernel::accumulator_type() const {
  for (const Instruction& instruction : inner.instructions) {
    if (instruction.op == ScalarOp::Accumulate) return instruction.type;
  }
  throw_internal("a kernel without a reduction has no accumulator");
}

size_t simplify_axes(Shape& extents, size_t first, size_t last, std::span<Shape* const> strides) {
  return simplify_range(extents, first, last, strides);
}

size_t simplify_axes(Sizes& extents, size_t first, size_t last, std::span<Sizes* const> strides) {
  return simplify_range(extents, first, last, strides);
}

void simplify_axes(Kernel& kernel) {
  ensure(!kernel.tiling, "a tiled kernel's axes are fixed");
  simplify_axes(kernel.extents, kernel.kept, kernel.extents.size(), strides_of({&kernel.inner}));
  kernel.kept = simplify_axes(kernel.extents, 0, kernel.kept, strides_of({&kernel.outer, &kernel.inner}));
}

void bind_parameters(Kernel& kernel, int buffer) {
  Sizes found;
  const auto note = [&](Size size) {
    if (!size.is_constant() && position_in(found, size) == found.size()) found.push_back(size);
  };
  std::ranges::for_each(kernel.extents, note);
  for_each_access(kernel, [&](const Access& access) {
    std::ranges::for_each(access.strides, note);
    note(access.offset);
    note(access.jump);
  });
  if (kernel.tiling) note(kernel.tiling->depth);
  kernel.parameter_buffer = found.empty() ? Access::no_buffer : buffer;
  kernel.parameters = std::move(found);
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
