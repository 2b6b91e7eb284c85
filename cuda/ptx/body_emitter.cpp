#include "cuda/ptx/body_emitter.h"

#include "cuda/ptx/draws.h"
#include "cuda/ptx/scalar.h"

namespace rushlight::core::cuda::ptx {

BodyEmitter::BodyEmitter(Writer& out, const Kernel& kernel, const Body& body, const Bindings& buffers)
    : out_(out), body_(body) {
  for (const Access& access : body.accesses) elements_.emplace_back(out, access, buffers, kernel.extents);
}

BodyEmitter::Values BodyEmitter::draw(const Instruction& instruction, const Lanes& lanes,
                                      const std::vector<Values>& values) const {
  const auto [seed, block, word] = instruction.operands;
  const DrawStart start{values[seed][0], values[block][0], values[word][0]};
  const Elements& elements = elements_[instruction.immediate];
  if (lanes.axis) return emit_four_draws(out_, instruction.type, start, elements.number(lanes.positions[0]));
  Values drawn;
  for (const Position& position : lanes.positions)
    drawn.push_back(emit_draw(out_, instruction.type, start, elements.number(position)));
  return drawn;
}

Reg BodyEmitter::emit_lane(const Instruction& instruction, const Lanes& lanes, size_t lane,
                           const std::vector<Values>& values) const {
  const auto operand = [&](size_t slot) {
    return instruction.operands[slot] == Instruction::absent ? Reg{}
                                                             : values[instruction.operands[slot]][lane];
  };
  const Position& position = lanes.positions[lane];
  const Reg& in_use = lanes.in_use[lane];
  const Elements* elements = has_access(instruction.op) ? &elements_[instruction.immediate] : nullptr;
  switch (instruction.op) {
    case ScalarOp::Constant: return out_.constant(instruction.type, instruction.immediate);
    case ScalarOp::Index: return elements->number(position);
    case ScalarOp::Gather: return elements->load_at(elements->address(position, operand(0)));
    case ScalarOp::Scatter:
      if (body_.accesses[instruction.immediate].combination == Reduction::None) {
        elements->store_at(elements->address(position, operand(1)), operand(0), in_use);
      } else {
        elements->combine_at(elements->address(position, operand(1)), operand(0), in_use);
      }
      return {};
    case ScalarOp::Check: out_.fail_where(out_.both(operand(0), in_use)); return {};
    default:
      return emit_scalar(out_, instruction.op, instruction.type, body_.operand_type(instruction), operand(0),
                         operand(1), operand(2));
  }
}

std::vector<std::array<Reg, 2>> BodyEmitter::emit(const Lanes& lanes, const std::vector<Reg>& reduced) const {
  std::vector<std::array<Reg, 2>> accumulated;
  std::vector<Values> values;
  for (const Instruction& instruction : body_.instructions) {
    const auto [a, b, c] = instruction.operands;
    Values made;
    switch (instruction.op) {
      case ScalarOp::Reduced: made = reduced; break;
      case ScalarOp::Random: made = draw(instruction, lanes, values); break;
      case ScalarOp::Load: made = elements_[instruction.immediate].load(lanes); break;
      case ScalarOp::Store: elements_[instruction.immediate].store(lanes, values[a]); break;
      case ScalarOp::Accumulate:
        for (size_t lane = 0; lane < lanes.positions.size(); ++lane)
          accumulated.push_back({values[a][lane], b == Instruction::absent ? Reg{} : values[b][lane]});
        break;
      default:
        while (made.size() < lanes.positions.size())
          made.push_back(emit_lane(instruction, lanes, made.size(), values));
    }
    values.push_back(std::move(made));
  }
  return accumulated;
}

}  // namespace rushlight::core::cuda::ptx
