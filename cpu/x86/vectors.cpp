#include "cpu/x86/vectors.h"

#include <bit>
#include <cstring>

#include "runtime/kernel/lanes.h"
#include "runtime/support/error.h"

namespace rushlight::core::cpu {
namespace {

namespace I = x86::Inst;
using asmjit::imm;

constexpr int call_slot_bytes = lane_block * sizeof(double);

// Rounding modes, each with the bit that keeps the inexact flag quiet.
constexpr int to_nearest = 8;
constexpr int downwards = 9;
constexpr int upwards = 10;
constexpr int towards_zero = 11;

/// The result's slot comes first. The C library's SSE code is slow while upper halves are in use.
void call_lane_function(LaneFunction function, std::byte* slots, size_t count) {
#ifdef __x86_64__
  asm volatile("vzeroupper");
#endif
  function(slots, slots + call_slot_bytes, slots + 2 * call_slot_bytes, slots + 3 * call_slot_bytes, count);
}

uint64_t float_bits(DType type, double value) {
  return type == DType::F64 ? std::bit_cast<uint64_t>(value)
                            : std::bit_cast<uint32_t>(static_cast<float>(value));
}

}  // namespace

std::vector<x86::Gp> begin_function(x86::Compiler& compiler, VectorUnit unit,
                                    const asmjit::FuncSignature& signature) {
  asmjit::FuncNode* function = compiler.addFunc(signature);
  function->frame().setAvxEnabled();
  function->frame().setAvxCleanup();
  if (unit.bytes == avx512.bytes) function->frame().setAvx512Enabled();
  std::vector<x86::Gp> arguments;
  for (size_t index = 0; index < signature.argCount(); ++index)
    function->setArg(index, arguments.emplace_back(compiler.newUIntPtr()));
  return arguments;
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

asmjit::InstId Vectors::Forms::of(DType type) const {
  if (is_floating(type)) return type == DType::F32 ? f32 : f64;
  return type == DType::I32 ? i32 : i64;
}

x86::Vec Vectors::fresh(int bytes) {
  if (bytes == 64) return cc_.newZmm();
  if (bytes == 32) return cc_.newYmm();
  return cc_.newXmm();
}

x86::Vec Vectors::in_register(const Lanes& value) {
  if (!value.isMem()) return value.as<x86::Vec>();
  const x86::Vec loaded = fresh(static_cast<int>(value.size()));
  assign(loaded, value);
  return loaded;
}

x86::Vec Vectors::variable(DType type, const Lanes& initial) {
  const x86::Vec made = fresh(type);
  assign(made, initial);
  return made;
}

x86::Mem Vectors::pooled(const void* data, size_t bytes) {
  return cc_.newConst(asmjit::ConstPoolScope::kLocal, data, bytes);
}

Lanes Vectors::constant(DType type, uint64_t bits) {
  if (type == DType::Bool) return first_lanes(bits != 0 ? lanes_ : 0);
  std::array<std::byte, 64> data{};
  for (int lane = 0; lane < lanes_; ++lane)
    std::memcpy(&data[lane * element_size(type)], &bits, element_size(type));
  return pooled(data.data(), bytes_of(type));
}

Lanes Vectors::ramp(const x86::Gp& start, int64_t offset, int64_t step) {
  std::array<int64_t, 8> steps{};
  for (int lane = 0; lane < lanes_; ++lane) steps.at(lane) = offset + lane * step;
  const x86::Xmm first = cc_.newXmm();
  cc_.vmovq(first, start);
  return apply(ScalarOp::Add, DType::I64, emit(I::kIdVpbroadcastq, DType::I64, first),
               pooled(steps.data(), unit_.bytes));
}

/// Only the last operand may stay in memory.
x86::Vec Vectors::emit(asmjit::InstId id, DType type, const Lanes& a, const Lanes& b, const Lanes& c) {
  const Lanes first = in_register(a);
  const x86::Vec result = fresh(type);
  cc_.emit(id, result, first, b, c);
  return result;
}

Lanes Vectors::logic(ScalarOp op, DType type, const Lanes& a, const Lanes& b) {
  const auto pick = [&](I::Id both, I::Id either, I::Id one) {
    return op == ScalarOp::And ? both : op == ScalarOp::Or ? either : one;
  };
  if (type != DType::Bool || !has_masks())
    return emit(pick(I::kIdVandps, I::kIdVorps, I::kIdVxorps), type, a, b);
  const x86::KReg result = cc_.newKw();
  cc_.emit(pick(I::kIdKandw, I::kIdKorw, I::kIdKxorw), result, a, b);
  return result;
}

Lanes Vectors::compare(ScalarOp op, DType type, const Lanes& a, const Lanes& b) {
  // One numbering serves floats and AVX-512's integers. Only "not equal" is true for a NaN.
  const int predicate = op == ScalarOp::Equal       ? 0
                        : op == ScalarOp::Less      ? 1
                        : op == ScalarOp::LessEqual ? 2
                                                    : 4;
  const asmjit::InstId general = Forms{I::kIdVcmpps, I::kIdVcmppd, I::kIdVpcmpd, I::kIdVpcmpq}.of(type);
  if (has_masks()) {
    const x86::Vec left = in_register(a);
    const x86::KReg result = cc_.newKw();
    cc_.emit(general, result, left, b, imm(predicate));
    return result;
  }
  Lanes result;
  if (is_floating(type)) {
    result = emit(general, type, a, b, imm(predicate));
  } else if (op == ScalarOp::Equal) {
    result = emit(Forms{0, 0, I::kIdVpcmpeqd, I::kIdVpcmpeqq}.of(type), type, a, b);
  } else if (op == ScalarOp::Less) {
    result = emit(Forms{0, 0, I::kIdVpcmpgtd, I::kIdVpcmpgtq}.of(type), type, b, a);
  } else {
    const Lanes opposite =
        op == ScalarOp::NotEqual ? compare(ScalarOp::Equal, type, a, b) : compare(ScalarOp::Less, type, b, a);
    return logic(ScalarOp::Xor, DType::Bool, opposite, first_lanes(lanes_));
  }
  return bytes_of(type) == unit_.bytes ? result : *convert(DType::I64, DType::I32, result);
}

Lanes Vectors::select(DType type, const Lanes& a, const Lanes& b, const Lanes& mask) {
  const bool is_wide = element_size(type) == 8;
  const x86::Vec otherwise = in_register(b);
  const x86::Vec result = fresh(type);
  if (has_masks()) {
    cc_.k(mask.as<x86::KReg>()).emit(is_wide ? I::kIdVblendmpd : I::kIdVblendmps, result, otherwise, a);
  } else {
    const x86::Vec fitted =
        in_register(bytes_of(type) == unit_.bytes ? mask : *convert(DType::I32, DType::I64, mask));
    cc_.emit(is_wide ? I::kIdVblendvpd : I::kIdVblendvps, result, otherwise, a, fitted);
  }
  return result;
}

void Vectors::accumulate(DType type, const x86::Vec& total, const Lanes& a, const Lanes& b) {
  cc_.emit(Forms{I::kIdVfmadd231ps, I::kIdVfmadd231pd}.of(type), total, in_register(a), b);
}

Lanes Vectors::multiply_add(DType type, const Lanes& a, const Lanes& b, const Lanes& c) {
  const x86::Vec result = variable(type, c);
  a.isMem() ? accumulate(type, result, b, a) : accumulate(type, result, a, b);
  return result;
}

Lanes Vectors::multiply_add_over(size_t spent, DType type, const Lanes& a, const Lanes& b, const Lanes& c) {
  if (spent == 2) {
    a.isMem() ? accumulate(type, c.as<x86::Vec>(), b, a) : accumulate(type, c.as<x86::Vec>(), a, b);
    return c;
  }
  const Lanes& result = spent == 0 ? a : b;
  const Lanes& factor = spent == 0 ? b : a;
  if (factor.isMem()) {
    cc_.emit(Forms{I::kIdVfmadd132ps, I::kIdVfmadd132pd}.of(type), result, in_register(c), factor);
  } else {
    cc_.emit(Forms{I::kIdVfmadd213ps, I::kIdVfmadd213pd}.of(type), result, factor, c);
  }
  return result;
}

std::array<Lanes, 2> Vectors::unzip(const Lanes& a, const Lanes& b) {
  return {emit(I::kIdVshufps, DType::I32, a, b, imm(0x88)), emit(I::kIdVshufps, DType::I32, a, b, imm(0xdd))};
}

std::array<Lanes, 2> Vectors::zip(DType type, const Lanes& evens, const Lanes& odds) {
  return {emit(Forms{0, 0, I::kIdVunpcklps, I::kIdVunpcklpd}.of(type), type, evens, odds),
          emit(Forms{0, 0, I::kIdVunpckhps, I::kIdVunpckhpd}.of(type), type, evens, odds)};
}

x86::Vec Vectors::high_halves(const Lanes& value) { return emit(I::kIdVpsrlq, DType::I64, value, imm(32)); }

x86::Vec Vectors::multiply_low_halves(const Lanes& a, const Lanes& b) {
  return emit(I::kIdVpmuludq, DType::I64, a, b);
}

/// From 32-bit halves. The product of the high ones lies past 64 bits.
Lanes Vectors::multiply_i64(const Lanes& a, const Lanes& b) {
  const Lanes cross = apply(ScalarOp::Add, DType::I64, multiply_low_halves(high_halves(a), b),
                            multiply_low_halves(high_halves(b), a));
  return apply(ScalarOp::Add, DType::I64, multiply_low_halves(a, b),
               emit(I::kIdVpsllq, DType::I64, cross, imm(32)));
}

/// AVX2 takes the same two steps as the portable function.
Lanes Vectors::scale(DType type, const Lanes& a, const Lanes& b) {
  if (has_masks()) return emit(Forms{I::kIdVscalefps, I::kIdVscalefpd}.of(type), type, a, b);
  const bool is_double = type == DType::F64;
  const Lanes shifter = constant(type, float_bits(type, is_double ? 0x1p52 + 1023 : 0x1p23 + 127));
  const auto power_of_two = [&](const Lanes& exponent) {
    return emit(is_double ? I::kIdVpsllq : I::kIdVpslld, type, apply(ScalarOp::Add, type, exponent, shifter),
                imm(is_double ? 52 : 23));
  };
  const Lanes half =
      round(type, apply(ScalarOp::Multiply, type, b, constant(type, float_bits(type, 0.5))), to_nearest);
  const Lanes partly = apply(ScalarOp::Multiply, type, a, power_of_two(half));
  return apply(ScalarOp::Multiply, type, partly, power_of_two(apply(ScalarOp::Subtract, type, b, half)));
}

Lanes Vectors::round(DType type, const Lanes& a, int mode) {
  const Forms forms =
      has_masks() ? Forms{I::kIdVrndscaleps, I::kIdVrndscalepd} : Forms{I::kIdVroundps, I::kIdVroundpd};
  return emit(forms.of(type), type, a, imm(mode));
}

std::optional<Lanes> Vectors::convert(DType to, DType from, const Lanes& a) {
  if (!has_masks() && from == DType::I64 && to == DType::I32) {
    const x86::Vec whole = in_register(a);
    return emit(I::kIdVshufps, to, whole.xmm(), emit(I::kIdVextractf128, to, whole, imm(1)), imm(0x88));
  }
  if (!has_masks() && (from == DType::I64 || (to == DType::I64 && is_floating(from)))) return std::nullopt;
  switch (from) {
    case DType::F32: return emit(Forms{0, I::kIdVcvtps2pd, I::kIdVcvttps2dq, I::kIdVcvttps2qq}.of(to), to, a);
    case DType::F64: return emit(Forms{I::kIdVcvtpd2ps, 0, I::kIdVcvttpd2dq, I::kIdVcvttpd2qq}.of(to), to, a);
    case DType::I32: return emit(Forms{I::kIdVcvtdq2ps, I::kIdVcvtdq2pd, 0, I::kIdVpmovsxdq}.of(to), to, a);
    default: return emit(Forms{I::kIdVcvtqq2ps, I::kIdVcvtqq2pd, I::kIdVpmovqd, 0}.of(to), to, a);
  }
}

x86::Vec Vectors::to_f16(const Lanes& a) { return emit(I::kIdVcvtps2ph, DType::F16, a, imm(0)); }

std::optional<Lanes> Vectors::native(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b,
                                     const Lanes& c) {
  const bool is_missing_i64 = type == DType::I64 && !has_masks();
  const auto plain = [&](Forms forms) -> std::optional<Lanes> {
    if (forms.of(type) == 0) return std::nullopt;
    return emit(forms.of(type), type, a, b);
  };
  switch (op) {
    case ScalarOp::Add: return plain({I::kIdVaddps, I::kIdVaddpd, I::kIdVpaddd, I::kIdVpaddq});
    case ScalarOp::Subtract: return plain({I::kIdVsubps, I::kIdVsubpd, I::kIdVpsubd, I::kIdVpsubq});
    case ScalarOp::Multiply:
      return is_missing_i64 ? multiply_i64(a, b)
                            : plain({I::kIdVmulps, I::kIdVmulpd, I::kIdVpmulld, I::kIdVpmullq});
    case ScalarOp::Divide: return plain({I::kIdVdivps, I::kIdVdivpd});
    case ScalarOp::Sqrt: return plain({I::kIdVsqrtps, I::kIdVsqrtpd});
    case ScalarOp::Min:
      if (is_missing_i64) return select(type, a, b, compare(ScalarOp::Less, type, a, b));
      return plain({I::kIdVminps, I::kIdVminpd, I::kIdVpminsd, I::kIdVpminsq});
    case ScalarOp::Max:
      if (is_missing_i64) return select(type, a, b, compare(ScalarOp::Less, type, b, a));
      return plain({I::kIdVmaxps, I::kIdVmaxpd, I::kIdVpmaxsd, I::kIdVpmaxsq});
    case ScalarOp::ShiftLeft: return plain({0, 0, I::kIdVpsllvd, I::kIdVpsllvq});
    case ScalarOp::ShiftRight: return plain({0, 0, I::kIdVpsrlvd, I::kIdVpsrlvq});
    case ScalarOp::ShiftRightSigned:
      return is_missing_i64 ? std::nullopt : plain({0, 0, I::kIdVpsravd, I::kIdVpsravq});
    case ScalarOp::Fma: return multiply_add(type, a, b, c);
    case ScalarOp::Scale: return scale(type, a, b);
    case ScalarOp::Floor: return round(type, a, downwards);
    case ScalarOp::Ceil: return round(type, a, upwards);
    case ScalarOp::Trunc: return round(type, a, towards_zero);
    case ScalarOp::Round: return round(type, a, to_nearest);
    case ScalarOp::And:
    case ScalarOp::Or:
    case ScalarOp::Xor: return logic(op, type, a, b);
    case ScalarOp::Less:
    case ScalarOp::LessEqual:
    case ScalarOp::Equal:
    case ScalarOp::NotEqual: return compare(op, from, a, b);
    case ScalarOp::Select: return select(type, a, b, c);
    case ScalarOp::Convert: return convert(type, from, a);
    case ScalarOp::Bitcast: return a;
    case ScalarOp::RoundToF16: return emit(I::kIdVcvtph2ps, type, to_f16(a));
    case ScalarOp::SinWhere:
    case ScalarOp::CosWhere: return call_portable_if_any(op, type, a, b, c);
    default: return std::nullopt;
  }
}

Lanes Vectors::apply(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b, const Lanes& c) {
  const std::optional<Lanes> result = native(op, type, from, a, b, c);
  return result ? *result : call_portable(op, type, from, a, b, c);
}

/// A third operand is always a mask.
Lanes Vectors::call_portable(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b,
                             const Lanes& c) {
  if (!call_area_) call_area_ = cc_.newStack(4 * call_slot_bytes, 64);
  const auto slot = [&](int index) { return displaced(*call_area_, int64_t{index} * call_slot_bytes); };
  store(slot(1), from, 1, lanes_, a);
  if (!b.isNone()) store(slot(2), from, 1, lanes_, b);
  if (!c.isNone()) store(slot(3), DType::Bool, 1, lanes_, c);
  const x86::Gp slots = cc_.newUIntPtr();
  cc_.lea(slots, *call_area_);
  asmjit::InvokeNode* call = nullptr;
  cc_.invoke(&call, imm(call_lane_function), asmjit::FuncSignatureT<void, void*, void*, size_t>());
  ensure(call != nullptr, "a call could not be emitted");
  call->setArg(0, imm(lane_function(op, from, type)));
  call->setArg(1, slots);
  call->setArg(2, imm(lanes_));
  return load(slot(0), type, 1, lanes_);
}

Lanes Vectors::call_portable_if_any(ScalarOp op, DType type, const Lanes& a, const Lanes& b,
                                    const Lanes& mask) {
  const x86::Vec result = variable(type, b);
  const asmjit::Label done = cc_.newLabel();
  jump_if_any(mask, done, false);
  assign(result, call_portable(op, type, type, a, result, mask));
  cc_.bind(done);
  return result;
}

void Vectors::jump_if_any(const Lanes& mask, const asmjit::Label& target, bool wanted) {
  const Lanes held = has_masks() ? mask : in_register(mask);
  cc_.emit(has_masks() ? I::kIdKortestw : I::kIdVptest, held, held);
  wanted ? cc_.jnz(target) : cc_.jz(target);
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

Lanes Vectors::half_of(const Lanes& value, int which) {
  const x86::Vec whole = in_register(value);
  const x86::Vec half = fresh(unit_.bytes / 2);
  cc_.emit(has_masks() ? I::kIdVextractf32x8 : I::kIdVextractf128, half, whole, imm(which));
  return half;
}

Lanes Vectors::swap_groups(DType type, const Lanes& value, int group) {
  constexpr int swap_halves = 0x4e;
  constexpr int swap_neighbours = 0xb1;
  const int64_t bytes = group * element_size(type);
  if (bytes < 16) return emit(I::kIdVpshufd, type, value, imm(bytes == 8 ? swap_halves : swap_neighbours));
  if (bytes_of(type) == 32) return emit(I::kIdVpermq, type, value, imm(swap_halves));
  return emit(I::kIdVshuff64x2, type, value, value, imm(bytes == 32 ? swap_halves : swap_neighbours));
}

}  // namespace rushlight::core::cpu
