#include "cpu/x86/body_emitter.h"

#include <algorithm>

namespace rushlight::core::cpu {
namespace {

/// Mostly number arguments, which arrive with 64 bits and are converted once.
std::vector<bool> find_invariants(const Body& body) {
  std::vector<bool> invariant;
  for (const Instruction& instruction : body.instructions) {
    const auto is_fixed = [&](int operand) { return operand == Instruction::absent || invariant[operand]; };
    const bool moves =
        has_access(instruction.op) && std::ranges::any_of(body.accesses[instruction.immediate].strides,
                                                          [](int64_t stride) { return stride != 0; });
    invariant.push_back(!moves && !has_effect(instruction.op) && instruction.op != ScalarOp::Reduced &&
                        std::ranges::all_of(instruction.operands, is_fixed));
  }
  return invariant;
}

}  // namespace

bool BodyEmitter::is_wide(const Body& body) {
  const std::vector<bool> invariant = find_invariants(body);
  for (size_t index = 0; index < invariant.size(); ++index) {
    const Instruction& instruction = body.instructions[index];
    if (!invariant[index] &&
        std::max(element_size(instruction.type), element_size(body.operand_type(instruction))) == 8)
      return true;
  }
  return false;
}

BodyEmitter::BodyEmitter(x86::Compiler& compiler, VectorUnit unit, LoopNest& nest, LoopNest::Group group,
                         const Body& body, const asmjit::Label& failed)
    : body_(body),
      nest_(nest),
      failed_(failed),
      is_invariant_(find_invariants(body)),
      homes_(body.instructions.size()) {
  for (const Access& access : body.accesses) walks_.push_back(nest.add(access, group));
  Vectors vectors(compiler, unit, unit.lanes(DType::F64));
  std::vector<Lanes> values(homes_.size());
  for (size_t index = 0; index < values.size(); ++index) {
    if (is_invariant_[index]) {
      values[index] = compute(vectors, body.instructions[index], values, std::nullopt, 1);
      continue;
    }
    for (const int operand : body.instructions[index].operands) {
      if (operand == Instruction::absent || !is_invariant_[operand] || homes_[operand]) continue;
      if (body.instructions[operand].op == ScalarOp::Constant) continue;
      homes_[operand] = compiler.newStack(sizeof(double), sizeof(double));
      vectors.store(*homes_[operand], body.instructions[operand].type, 1, 1, values[operand]);
    }
  }
}

/// Any instruction that has a value of its own making.
Lanes BodyEmitter::compute(Vectors& vectors, const Instruction& instruction, const std::vector<Lanes>& values,
                           std::optional<size_t> axis, int count) const {
  if (instruction.op == ScalarOp::Constant) return vectors.constant(instruction.type, instruction.immediate);
  if (has_access(instruction.op)) {
    const Access& access = body_.accesses[instruction.immediate];
    const x86::Mem address = nest_.address(walks_[instruction.immediate]);
    const int64_t stride = axis ? access.strides[*axis] : 0;
    if (instruction.op == ScalarOp::Index)
      return vectors.ramp(x86::gpq(address.baseId()), address.offset(), stride);
    if (instruction.op == ScalarOp::Load) return vectors.load(address, access.dtype, stride, count);
    vectors.store(address, access.dtype, stride, count, values[instruction.operands[0]]);
    return {};
  }
  const auto operand = [&](size_t slot) {
    return instruction.operands[slot] == Instruction::absent ? Lanes{} : values[instruction.operands[slot]];
  };
  return vectors.apply(instruction.op, instruction.type, body_.operand_type(instruction), operand(0),
                       operand(1), operand(2));
}

std::array<Lanes, 2> BodyEmitter::emit(Vectors& vectors, std::optional<size_t> axis, int count,
                                       const Lanes& reduced) {
  std::array<Lanes, 2> accumulated;
  std::vector<Lanes> values(homes_.size());
  for (size_t index = 0; index < values.size(); ++index) {
    const Instruction& instruction = body_.instructions[index];
    const auto [a, b, c] = instruction.operands;
    if (is_invariant_[index]) continue;
    for (const int operand : {a, b, c}) {
      if (operand == Instruction::absent || !values[operand].isNone()) continue;
      const Instruction& source = body_.instructions[operand];
      values[operand] = homes_[operand] ? vectors.load(*homes_[operand], source.type, 0, count)
                                        : compute(vectors, source, values, axis, count);
    }
    if (instruction.op == ScalarOp::Reduced) {
      values[index] = reduced;
    } else if (instruction.op == ScalarOp::Accumulate) {
      accumulated = {values[a], b == Instruction::absent ? Lanes{} : values[b]};
    } else if (instruction.op == ScalarOp::Check) {
      vectors.jump_if_any(vectors.apply(ScalarOp::And, DType::Bool, values[a], vectors.first_lanes(count)),
                          failed_);
    } else {
      values[index] = compute(vectors, instruction, values, axis, count);
    }
  }
  return accumulated;
}

}  // namespace rushlight::core::cpu
