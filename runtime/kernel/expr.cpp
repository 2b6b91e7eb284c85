#include "runtime/kernel/expr.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "runtime/kernel/lanes.h"
#include "runtime/kernel/stored_bits.h"

namespace rushlight::core {
namespace {

uint64_t bits_of(DType type, double number) {
  switch (type) {
    case DType::F64: return std::bit_cast<uint64_t>(number);
    case DType::F32: return std::bit_cast<uint32_t>(static_cast<float>(number));
    case DType::Bool: return number != 0 ? 1 : 0;
    default: return static_cast<int64_t>(number);
  }
}

Expr compare(ScalarOp op, Expr a, Expr b) { return a.builder().emit(op, DType::Bool, a, b); }

Expr round_to_bf16(Expr a) {
  const Expr bits = bitcast(a);
  const Expr odd = apply(ScalarOp::ShiftRight, bits, bits.like(16)) & bits.like(1);
  const Expr rounded = bitcast((bits + 0x7fff + odd) & bits.like(-0x10000));
  return select(equal(a, a), rounded, bitcast(bits.like(0x7fc00000)));
}

Expr sign_extend(Expr a, int bits) {
  const Expr spare = a.like(32 - bits);
  return apply(ScalarOp::ShiftRightSigned, apply(ScalarOp::ShiftLeft, a, spare), spare);
}

bool is_emulated(DType dtype) { return stored_as(dtype) != dtype; }

Access to_bits(Access access) {
  access.dtype = stored_as(access.dtype);
  return access;
}

}  // namespace

DType Expr::type() const { return builder_->instruction(*this).type; }
Expr Expr::like(double number) const { return builder_->constant(type(), number); }

Expr BodyBuilder::push(const Instruction& instruction) {
  body_.instructions.push_back(instruction);
  return {*this, static_cast<int>(body_.instructions.size()) - 1};
}

int& BodyBuilder::slot_for(const Instruction& instruction) {
  constexpr uint64_t odd = 0x9e3779b97f4a7c15;
  uint64_t hash = (instruction.immediate * odd + static_cast<uint64_t>(instruction.op)) * odd;
  for (const int operand : instruction.operands) hash = (hash + operand) * odd;
  for (size_t at = hash >> 40;; ++at) {
    int& slot = known_[at & (known_.size() - 1)];
    if (slot == Instruction::absent || body_.instructions[slot] == instruction) return slot;
  }
}

Expr BodyBuilder::intern(const Instruction& instruction) {
  if (known_.size() <= 2 * body_.instructions.size()) {
    const size_t size = std::bit_ceil(8 * body_.instructions.size() + 64);
    for (const int id : std::exchange(known_, std::vector(size, Instruction::absent))) {
      if (id != Instruction::absent) slot_for(body_.instructions[id]) = id;
    }
  }
  int& slot = slot_for(instruction);
  if (slot == Instruction::absent) slot = push(instruction).id();
  return {*this, slot};
}

uint64_t BodyBuilder::number_of(const Access& access) {
  const uint64_t number = std::ranges::find(body_.accesses, access) - body_.accesses.begin();
  if (number == body_.accesses.size()) body_.accesses.push_back(access);
  return number;
}

Expr BodyBuilder::constant(DType type, double number) { return constant_bits(type, bits_of(type, number)); }

Expr BodyBuilder::constant_bits(DType type, uint64_t bits) {
  const uint64_t used = ~uint64_t{0} >> (64 - 8 * element_size(type));
  return intern({.op = ScalarOp::Constant, .type = type, .immediate = bits & used});
}

Expr BodyBuilder::load(const Access& access) {
  if (is_emulated(access.dtype)) return from_stored_bits(load(to_bits(access)), access.dtype);
  const uint64_t number = number_of(access);
  if (const auto stored = last_stores_.find(number); stored != last_stores_.end()) {
    return {*this, body_.instructions[stored->second].operands[0]};
  }
  return intern({.op = ScalarOp::Load, .type = register_type(access.dtype), .immediate = number});
}

Expr BodyBuilder::index(const Access& access) {
  return intern({.op = ScalarOp::Index, .type = DType::I64, .immediate = number_of(access)});
}

Expr BodyBuilder::random(DType type, const Access& access, Expr seed, Expr block, Expr word) {
  return intern({ScalarOp::Random, type, {seed.id(), block.id(), word.id()}, number_of(access)});
}

void BodyBuilder::store(const Access& access, Expr value) {
  if (is_emulated(access.dtype)) return store(to_bits(access), to_stored_bits(value, access.dtype));
  const uint64_t number = number_of(access);
  if (const auto earlier = last_stores_.find(number); earlier != last_stores_.end()) {
    body_.instructions[earlier->second] = nothing;
  }
  Instruction store{.op = ScalarOp::Store, .type = value.type(), .immediate = number};
  store.operands[0] = value.id();
  last_stores_[number] = push(store).id();
}

Expr BodyBuilder::gather(const Access& access, Expr index) {
  if (is_emulated(access.dtype)) return from_stored_bits(gather(to_bits(access), index), access.dtype);
  return intern({ScalarOp::Gather,
                 register_type(access.dtype),
                 {index.id(), Instruction::absent, Instruction::absent},
                 number_of(access)});
}

void BodyBuilder::scatter(const Access& access, Expr value, Expr index) {
  if (is_emulated(access.dtype)) return scatter(to_bits(access), to_stored_bits(value, access.dtype), index);
  push({ScalarOp::Scatter, value.type(), {value.id(), index.id(), Instruction::absent}, number_of(access)});
}

bool BodyBuilder::is_constant(Expr value, double number) {
  const Instruction& made = instruction(value);
  return made.op == ScalarOp::Constant && made.immediate == bits_of(made.type, number);
}

/// The Bool that was cast to this number, if it is one.
std::optional<Expr> BodyBuilder::truth_behind(Expr value) {
  const auto [if_true, if_false, condition] = instruction(value).operands;
  if (instruction(value).op != ScalarOp::Select || !is_constant({*this, if_true}, 1) ||
      !is_constant({*this, if_false}, 0))
    return std::nullopt;
  return Expr(*this, condition);
}

/// Only identities that hold for every input, NaN and -0 included.
std::optional<Expr> BodyBuilder::simplify(ScalarOp op, DType type, Expr a, Expr b, Expr c) {
  if (op == ScalarOp::Convert && a.type() == type) return a;
  if ((op == ScalarOp::Multiply || op == ScalarOp::Divide) && is_constant(b, 1)) return a;
  if (op == ScalarOp::Fma && is_constant(b, 1)) return a + c;
  if (op == ScalarOp::Fma && is_constant(b, -1)) return c - a;
  if (op == ScalarOp::Select && instruction(c).op == ScalarOp::Constant) return is_constant(c, 1) ? a : b;
  // Operators on bool tensors work on them as numbers.
  if (op == ScalarOp::NotEqual && is_constant(b, 0)) return truth_behind(a);
  if (type == DType::I32 && (op == ScalarOp::And || op == ScalarOp::Or || op == ScalarOp::Xor)) {
    const std::optional<Expr> first = truth_behind(a);
    const std::optional<Expr> second = truth_behind(b);
    if (first && second) return cast(apply(op, *first, *second), type);
  }
  return std::nullopt;
}

std::optional<Expr> BodyBuilder::fold(const Instruction& instruction) {
  const auto varies = [&](int operand) {
    return operand != Instruction::absent && body_.instructions[operand].op != ScalarOp::Constant;
  };
  if (has_effect(instruction.op) || std::ranges::any_of(instruction.operands, varies)) return std::nullopt;
  if (instruction.operands[0] == Instruction::absent) return std::nullopt;
  alignas(uint64_t) std::byte lanes[4][lane_block * sizeof(uint64_t)] = {};
  for (size_t slot = 0; slot < 3 && instruction.operands[slot] != Instruction::absent; ++slot) {
    std::memcpy(lanes[slot], &body_.instructions[instruction.operands[slot]].immediate, sizeof(uint64_t));
  }
  lane_function(instruction.op, body_.operand_type(instruction), instruction.type)(lanes[3], lanes[0],
                                                                                   lanes[1], lanes[2], 1);
  uint64_t bits = 0;
  std::memcpy(&bits, lanes[3], sizeof bits);
  return constant_bits(instruction.type, bits);
}

Expr BodyBuilder::emit(ScalarOp op, DType type, Expr a, Expr b, Expr c) {
  if (op == ScalarOp::Check && is_constant(a, 0)) return a;
  if (const auto simpler = simplify(op, type, a, b, c)) return *simpler;
  const Instruction instruction{.op = op, .type = type, .operands = {a.id(), b.id(), c.id()}};
  if (const auto folded = fold(instruction)) return *folded;
  return intern(instruction);
}

Expr BodyBuilder::copy(const Body& body, const Instruction& next, std::span<const Expr> values) {
  const auto operand = [&](size_t slot) {
    return next.operands[slot] == Instruction::absent ? Expr{} : values[next.operands[slot]];
  };
  switch (next.op) {
    case ScalarOp::Constant: return constant_bits(next.type, next.immediate);
    case ScalarOp::Load: return load(body.accesses[next.immediate]);
    case ScalarOp::Index: return index(body.accesses[next.immediate]);
    case ScalarOp::Random:
      return random(next.type, body.accesses[next.immediate], operand(0), operand(1), operand(2));
    case ScalarOp::Store: store(body.accesses[next.immediate], operand(0)); return {};
    case ScalarOp::Gather: return gather(body.accesses[next.immediate], operand(0));
    case ScalarOp::Scatter: scatter(body.accesses[next.immediate], operand(0), operand(1)); return {};
    case ScalarOp::Reduced: return emit(next.op, next.type);
    default: return emit(next.op, next.type, operand(0), operand(1), operand(2));
  }
}

void BodyBuilder::append(const Body& body, std::optional<Expr> reduced) {
  std::vector<Expr> values;
  values.reserve(body.instructions.size());
  for (const Instruction& next : body.instructions)
    values.push_back(next.op == ScalarOp::Reduced && reduced ? *reduced : copy(body, next, values));
}

Body BodyBuilder::finish() {
  prune(body_);
  return std::move(body_);
}

Expr apply(ScalarOp op, Expr a, Expr b, Expr c) { return a.builder().emit(op, a.type(), a, b, c); }

Expr operator+(Expr a, Expr b) { return apply(ScalarOp::Add, a, b); }
Expr operator-(Expr a, Expr b) { return apply(ScalarOp::Subtract, a, b); }
Expr operator*(Expr a, Expr b) { return apply(ScalarOp::Multiply, a, b); }
Expr operator/(Expr a, Expr b) { return apply(ScalarOp::Divide, a, b); }
Expr operator&(Expr a, Expr b) { return apply(ScalarOp::And, a, b); }
Expr operator|(Expr a, Expr b) { return apply(ScalarOp::Or, a, b); }
Expr operator^(Expr a, Expr b) { return apply(ScalarOp::Xor, a, b); }
Expr operator<(Expr a, Expr b) { return compare(ScalarOp::Less, a, b); }
Expr operator<=(Expr a, Expr b) { return compare(ScalarOp::LessEqual, a, b); }
Expr equal(Expr a, Expr b) { return compare(ScalarOp::Equal, a, b); }
Expr not_equal(Expr a, Expr b) { return compare(ScalarOp::NotEqual, a, b); }
Expr operator-(Expr a) { return is_floating(a.type()) ? a ^ a.like(-0.0) : 0 - a; }
Expr operator!(Expr a) { return a ^ a.like(1); }

Expr fma(Expr a, Expr b, Expr c) { return is_floating(a.type()) ? apply(ScalarOp::Fma, a, b, c) : a * b + c; }

Expr select(Expr condition, Expr if_true, Expr if_false) {
  if (if_true.type() == DType::Bool) return (condition & if_true) | ((!condition) & if_false);
  return apply(ScalarOp::Select, if_true, if_false, condition);
}

Expr bitcast(Expr a) {
  const bool wide = element_size(a.type()) == 8;
  const DType integer = wide ? DType::I64 : DType::I32;
  const DType real = wide ? DType::F64 : DType::F32;
  return a.builder().emit(ScalarOp::Bitcast, is_floating(a.type()) ? integer : real, a);
}

Expr cast(Expr a, DType dtype) {
  BodyBuilder& builder = a.builder();
  const DType type = register_type(dtype);
  if (a.type() == dtype) return a;
  if (dtype == DType::Bool) return not_equal(a, 0);
  if (a.type() == DType::Bool) return select(a, builder.constant(type, 1), builder.constant(type, 0));
  const Instruction& source = builder.instruction(a);
  const Expr wide = source.type == type ? a : builder.emit(ScalarOp::Convert, type, a);
  switch (dtype) {
    case DType::U8: return wide & wide.like(0xff);
    case DType::I8: return sign_extend(wide, 8);
    case DType::I16: return sign_extend(wide, 16);
    case DType::F16: return apply(ScalarOp::RoundToF16, wide);
    case DType::BF16: return round_to_bf16(wide);
    default: return is_emulated(dtype) ? from_stored_bits(to_stored_bits(wide, dtype), dtype) : wide;
  }
}

void fail_where(Expr condition) { apply(ScalarOp::Check, condition); }

}  // namespace rushlight::core
