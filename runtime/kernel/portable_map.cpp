#include "runtime/kernel/portable_map.h"

#include <algorithm>
#include <memory>

#include "runtime/support/float_environment.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {
namespace {

constexpr int64_t chunk = 256;
constexpr int64_t slot_bytes = chunk * sizeof(double);

std::vector<size_t> last_uses(const Body& body) {
  std::vector<size_t> last(body.instructions.size());
  for (size_t index = 0; index < last.size(); ++index) {
    for (const int operand : body.instructions[index].operands) {
      if (operand != Instruction::absent) last[operand] = index;
    }
  }
  return last;
}

}  // namespace

PortableMap::PortableMap(const Body& body) {
  const std::vector<size_t> last_use = last_uses(body);
  std::vector<int> slots(last_use.size());
  std::vector<int> free_slots;
  for (size_t index = 0; index < slots.size(); ++index) {
    const Instruction& instruction = body.instructions[index];
    const bool is_constant = instruction.op == ScalarOp::Constant;
    if (is_constant || free_slots.empty()) free_slots.push_back(slot_count_++);
    Operation step{instruction, slots[index] = free_slots.back(), nullptr};
    free_slots.pop_back();
    for (int& operand : step.instruction.operands) {
      const int maker = std::exchange(operand, operand == Instruction::absent ? 0 : slots[operand]);
      const bool dies = maker != Instruction::absent && last_use[maker] == index &&
                        body.instructions[maker].op != ScalarOp::Constant;
      if (dies && std::ranges::count(free_slots, operand) == 0) free_slots.push_back(operand);
    }
    if (has_access(instruction.op)) {
      const Access& access = body.accesses[instruction.immediate];
      dtypes_.resize(std::max<size_t>(dtypes_.size(), access.buffer + 1));
      dtypes_[access.buffer] = access.dtype;
      step.instruction.immediate = access.buffer;
    } else if (!is_constant && !has_effect(instruction.op)) {
      step.function = lane_function(instruction.op, body.operand_type(instruction), instruction.type);
    }
    (is_constant ? constants_ : steps_).push_back(step);
  }
}

bool PortableMap::run_chunk(std::byte* slots, std::byte* const* addresses, const Shape& strides,
                            int64_t start, size_t count) const {
  for (const Operation& step : steps_) {
    const auto operand = [&](size_t index) { return slots + step.instruction.operands[index] * slot_bytes; };
    std::byte* result = slots + step.slot * slot_bytes;
    if (step.function != nullptr) {
      step.function(result, operand(0), operand(1), operand(2), count);
    } else if (step.instruction.op == ScalarOp::Check) {
      if (std::any_of(operand(0), operand(0) + count, [](std::byte flag) { return flag != std::byte{0}; }))
        return false;
    } else {
      const size_t buffer = step.instruction.immediate;
      std::byte* first = addresses[buffer] + start * strides[buffer] * element_size(dtypes_[buffer]);
      if (step.instruction.op == ScalarOp::Load) {
        load_lanes(dtypes_[buffer], result, first, strides[buffer], count);
      } else {
        store_lanes(dtypes_[buffer], operand(0), first, strides[buffer], count);
      }
    }
  }
  return true;
}

bool PortableMap::run(Shape extents, std::span<Strided> buffers) const {
  if (std::ranges::count(extents, 0) > 0) return true;
  const LibraryFloatScope float_scope;  // The host also copies and converts tensors between calls.
  SmallVector<Shape*, 6> lists;
  for (size_t index = buffers.size(); index-- > 0;) lists.push_back(&buffers[index].strides);
  const size_t axes = simplify_axes(extents, 0, extents.size(), {lists.data(), lists.size()});
  const int64_t length = axes == 0 ? 1 : extents.back();
  Shape inner_strides;
  for (const Strided& buffer : buffers) inner_strides.push_back(axes == 0 ? 0 : buffer.strides.back());

  const std::unique_ptr<void, void (*)(void*)> memory(Pool::allocate(slot_count_ * slot_bytes),
                                                      Pool::release);
  auto* slots = static_cast<std::byte*>(memory.get());
  for (const auto& [constant, slot, function] : constants_) {
    load_lanes(constant.type, slots + slot * slot_bytes,
               reinterpret_cast<const std::byte*>(&constant.immediate), 0, std::min(length, chunk));
  }
  bool succeeded = true;
  WorkMeter meter;
  for_each_position(extents, axes == 0 ? 0 : axes - 1, buffers, dtypes_, [&](std::byte* const* addresses) {
    for (int64_t start = 0; start < length && succeeded; start += chunk) {
      meter.add(chunk * std::ssize(steps_));
      succeeded = run_chunk(slots, addresses, inner_strides, start, std::min(length - start, chunk));
    }
  });
  return succeeded;
}

}  // namespace rushlight::core
