#include "cpu/vectors.h"

#include <bit>

#include "runtime/kernel/lanes.h"

// The part of Vectors that is the same for every target.

namespace rushlight::core::cpu {
namespace {

constexpr int call_slot_bytes = lane_block * sizeof(double);

/// The result's slot comes first. The C library's SSE code is slow while upper halves are in use.
void call_lane_function(LaneFunction function, std::byte* slots, size_t count) {
#ifdef __x86_64__
  asm volatile("vzeroupper");
#endif
  function(slots, slots + call_slot_bytes, slots + 2 * call_slot_bytes, slots + 3 * call_slot_bytes, count);
}

}  // namespace

uint64_t float_bits(DType type, double value) {
  return type == DType::F64 ? std::bit_cast<uint64_t>(value)
                            : std::bit_cast<uint32_t>(static_cast<float>(value));
}

std::vector<std::optional<size_t>> find_spent_operands(const Body& body,
                                                       const std::vector<bool>& is_invariant) {
  const std::vector<Instruction>& instructions = body.instructions;
  // A bitcast shares its operand's register, and what is accumulated is read after the body.
  std::vector<bool> is_needed = is_invariant;
  for (const Instruction& instruction : instructions) {
    if (instruction.op != ScalarOp::Bitcast && instruction.op != ScalarOp::Accumulate) continue;
    for (const int operand : instruction.operands) {
      if (operand != Instruction::absent) is_needed[operand] = true;
    }
  }
  std::vector<std::optional<size_t>> spent(instructions.size());
  for (size_t index = instructions.size(); index-- > 0;) {
    for (size_t slot = 0; slot < 3; ++slot) {
      const int operand = instructions[index].operands[slot];
      if (operand == Instruction::absent || is_needed[operand]) continue;
      is_needed[operand] = true;
      const ScalarOp source = instructions[operand].op;
      const bool owns_its_register = source >= ScalarOp::Add && source != ScalarOp::Bitcast;
      if (instructions[index].op == ScalarOp::Fma && owns_its_register) spent[index] = slot;
    }
  }
  return spent;
}

Vector Vectors::variable(DType type, const Lanes& initial) {
  const Vector made = fresh(type);
  assign(made, initial);
  return made;
}

Lanes Vectors::constant(DType type, uint64_t bits) {
  return type == DType::Bool ? first_lanes(bits != 0 ? lanes_ : 0) : repeated(type, bits);
}

Lanes Vectors::apply(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b, const Lanes& c) {
  const std::optional<Lanes> result = native(op, type, from, a, b, c);
  return result ? *result : composed(op, type, from, a, b, c);
}

Lanes Vectors::composed(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b, const Lanes& c) {
  const auto is_less = [&](const Lanes& left, const Lanes& right) {
    return apply(ScalarOp::Less, DType::Bool, type, left, right);
  };
  switch (op) {
    case ScalarOp::Bitcast: return a;
    case ScalarOp::Multiply: return multiply_i64(a, b);
    case ScalarOp::Fma:
      if (!is_floating(type)) return apply(ScalarOp::Add, type, apply(ScalarOp::Multiply, type, a, b), c);
      return multiply_add_over(2, type, a, b, variable(type, c));
    case ScalarOp::Min: return apply(ScalarOp::Select, type, a, b, is_less(a, b));
    case ScalarOp::Max: return apply(ScalarOp::Select, type, a, b, is_less(b, a));
    case ScalarOp::Scale: return scale_in_two_steps(type, a, b);
    case ScalarOp::Convert: return convert_through_i32(type, from, a);
    case ScalarOp::Divide:
    case ScalarOp::Remainder:
      return type == DType::I64 ? divide_through_f64(op, a, b) : call_portable(op, type, from, a, b, c);
    case ScalarOp::SinWhere:
    case ScalarOp::CosWhere:
    case ScalarOp::FmodWhere: return call_portable_if_any(op, type, a, b, c);
    default: return call_portable(op, type, from, a, b, c);
  }
}

/// From 32-bit halves. The product of the high ones lies past 64 bits.
Lanes Vectors::multiply_i64(const Lanes& a, const Lanes& b) {
  const Lanes cross = apply(ScalarOp::Add, DType::I64, multiply_low_halves(high_halves(a), b),
                            multiply_low_halves(high_halves(b), a));
  return apply(ScalarOp::Add, DType::I64, multiply_low_halves(a, b), shift_left(DType::I64, cross, 32));
}

/// As the portable function does it.
Lanes Vectors::scale_in_two_steps(DType type, const Lanes& a, const Lanes& b) {
  const bool is_double = type == DType::F64;
  const Lanes shifter = constant(type, float_bits(type, is_double ? 0x1p52 + 1023 : 0x1p23 + 127));
  const auto power_of_two = [&](const Lanes& exponent) {
    return shift_left(type, apply(ScalarOp::Add, type, exponent, shifter), is_double ? 52 : 23);
  };
  const Lanes half = apply(ScalarOp::Round, type, type,
                           apply(ScalarOp::Multiply, type, b, constant(type, float_bits(type, 0.5))));
  const Lanes partly = apply(ScalarOp::Multiply, type, a, power_of_two(half));
  return apply(ScalarOp::Multiply, type, partly, power_of_two(apply(ScalarOp::Subtract, type, b, half)));
}

/// Between I64 and a float, for a target that converts only narrower integers. Few numbers need more.
Lanes Vectors::convert_through_i32(DType type, DType from, const Lanes& a) {
  const Lanes narrow = apply(ScalarOp::Convert, DType::I32, from, a);
  const Lanes is_lost = from == DType::I64 ? apply(ScalarOp::NotEqual, DType::Bool, from,
                                                   apply(ScalarOp::Convert, from, DType::I32, narrow), a)
                                           : apply(ScalarOp::Equal, DType::Bool, DType::I32, narrow,
                                                   constant(DType::I32, uint32_t{1} << 31));
  const Vector result = variable(type, apply(ScalarOp::Convert, type, DType::I32, narrow));
  const Label done = emitter_.label();
  jump_if_any(is_lost, done, false);
  assign(result, call_portable(ScalarOp::Convert, type, from, a, {}, {}));
  emitter_.bind(done);
  return result;
}

/// Of I64. Indices and sizes are small and not negative, and the rounded quotient of such numbers never
/// reaches the next integer.
Lanes Vectors::divide_through_f64(ScalarOp op, const Lanes& a, const Lanes& b) {
  constexpr DType whole = DType::I64;
  constexpr DType real = DType::F64;
  // The sum of this and a small integer has that integer in its lowest bits.
  const Lanes shifter = constant(real, float_bits(real, 0x1p52));
  const auto as_real = [&](const Lanes& number) {
    return apply(ScalarOp::Subtract, real, apply(ScalarOp::Or, whole, number, shifter), shifter);
  };
  const Lanes dividend = as_real(a);
  const Lanes divisor = as_real(b);
  Lanes answer = apply(ScalarOp::Floor, real, real, apply(ScalarOp::Divide, real, dividend, divisor));
  if (op == ScalarOp::Remainder)
    answer = apply(ScalarOp::Subtract, real, dividend, apply(ScalarOp::Multiply, real, answer, divisor));
  const Vector result =
      variable(whole, apply(ScalarOp::Xor, whole, apply(ScalarOp::Add, real, answer, shifter), shifter));
  const Lanes both = apply(ScalarOp::Or, whole, a, apply(ScalarOp::Subtract, whole, b, constant(whole, 1)));
  const Lanes high_bits = apply(ScalarOp::And, whole, both, constant(whole, ~uint64_t{0} << 51));
  const Label done = emitter_.label();
  jump_if_any(apply(ScalarOp::NotEqual, DType::Bool, whole, high_bits, constant(whole, 0)), done, false);
  assign(result, call_portable(op, whole, whole, a, b, {}));
  emitter_.bind(done);
  return result;
}

/// A third operand is always a mask.
Lanes Vectors::call_portable(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b,
                             const Lanes& c) {
  if (!call_area_) call_area_ = emitter_.stack(4 * call_slot_bytes, 64);
  const auto slot = [&](int index) { return displaced(*call_area_, int64_t{index} * call_slot_bytes); };
  store(slot(1), from, 1, lanes_, a);
  if (!b.isNone()) store(slot(2), from, 1, lanes_, b);
  if (!c.isNone()) store(slot(3), DType::Bool, 1, lanes_, c);
  const auto function = reinterpret_cast<intptr_t>(lane_function(op, from, type));
  emitter_.call(call_lane_function, {function, emitter_.address_of(*call_area_), lanes_});
  return load(slot(0), type, 1, lanes_);
}

Lanes Vectors::call_portable_if_any(ScalarOp op, DType type, const Lanes& a, const Lanes& b,
                                    const Lanes& mask) {
  const Vector result = variable(type, b);
  const Label done = emitter_.label();
  jump_if_any(mask, done, false);
  assign(result, call_portable(op, type, type, a, result, mask));
  emitter_.bind(done);
  return result;
}

Lanes Vectors::combine(Reduction reduction, DType type, const Lanes& total, const Lanes& value) {
  if (reduction == Reduction::Product) return apply(ScalarOp::Multiply, type, total, value);
  if (reduction != Reduction::Max && reduction != Reduction::Min)
    return apply(ScalarOp::Add, type, total, value);
  // The instruction keeps a NaN total, and the select takes a NaN value.
  const Lanes extreme =
      apply(reduction == Reduction::Max ? ScalarOp::Max : ScalarOp::Min, type, value, total);
  if (!is_floating(type)) return extreme;
  return apply(ScalarOp::Select, type, value, extreme,
               apply(ScalarOp::NotEqual, DType::Bool, type, value, value));
}

}  // namespace rushlight::core::cpu
