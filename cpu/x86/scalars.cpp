#include "cpu/scalars.h"

namespace rushlight::core::cpu {
namespace {

namespace I = x86::Inst;
using scalar::Action;
using scalar::Relation;

}  // namespace

Vector Scalars::fresh_real() { return cc_.newXmm(); }

void Scalars::move(const asmjit::Operand& target, const asmjit::Operand& source) {
  if (x86::Reg::isGp(target) && x86::Reg::isVec(source)) {
    // Not VMOVQ: for a spilled source, asmjit would substitute the memory operand and encode a store.
    cc_.emit(I::kIdVpextrq, target, source, 0);
    return;
  }
  const int vectors = int{x86::Reg::isVec(target)} + int{x86::Reg::isVec(source)};
  const auto fitted = [](const asmjit::Operand& operand) {
    return operand.isMem() ? asmjit::Operand(sized(operand.as<Address>(), sizeof(int64_t))) : operand;
  };
  cc_.emit(vectors == 2   ? I::kIdVmovaps
           : vectors == 1 ? I::kIdVmovq
                          : I::kIdMov,
           fitted(target), fitted(source));
}

void Scalars::compute(Action action, const Word& result, const Word& a, const Source& b) {
  cc_.mov(result, a);
  const auto shift = [&](asmjit::InstId id) {
    b.isImm() ? cc_.emit(id, result, *b.constant() & 63) : cc_.emit(id, result, b.as<Word>().r8());
  };
  const auto plain = [&](asmjit::InstId id) { cc_.emit(id, result, operand_of(emitter_, b)); };
  switch (action) {
    case Action::Add: return plain(I::kIdAdd);
    case Action::Subtract: return plain(I::kIdSub);
    case Action::Multiply: return plain(I::kIdImul);
    case Action::And: return plain(I::kIdAnd);
    case Action::Or: return plain(I::kIdOr);
    case Action::Xor: return plain(I::kIdXor);
    case Action::ShiftLeft: return shift(I::kIdShl);
    case Action::ShiftRight: return shift(I::kIdSar);
    case Action::Divide: {
      const Word upper = cc_.newInt64();
      cc_.cqo(upper, result);
      cc_.idiv(upper, result, emitter_.in_register(b));
      return;
    }
    default: throw_internal("a step does not take words");
  }
}

void Scalars::compute(Action action, const Vector& result, const Vector& a, const Vector& b) {
  const auto plain = [&](asmjit::InstId id) { cc_.emit(id, result, a, b); };
  const auto round = [&](int mode) { cc_.emit(I::kIdVroundsd, result, a, a, mode); };
  switch (action) {
    case Action::Add: return plain(I::kIdVaddsd);
    case Action::Subtract: return plain(I::kIdVsubsd);
    case Action::Multiply: return plain(I::kIdVmulsd);
    case Action::Divide: return plain(I::kIdVdivsd);
    case Action::Sqrt: return plain(I::kIdVsqrtsd);
    case Action::Floor: return round(downwards);
    case Action::Ceil: return round(upwards);
    case Action::Round: return round(as_the_thread_rounds);
    default: throw_internal("a step does not take reals");
  }
}

void Scalars::convert(const Vector& result, const Word& a) {
  // The instruction copies its upper lane from a register. A freshly cleared one avoids a false dependency.
  const Vector zero = fresh_real();
  cc_.vxorpd(zero, zero, zero);
  cc_.emit(I::kIdVcvtsi2sd, result, zero, a);
}

void Scalars::convert(const Word& result, const Vector& a) { cc_.emit(I::kIdVcvttsd2si, result, a); }

CondCode Scalars::compare(Relation relation, const Word& left, const Source& right) {
  cc_.emit(I::kIdCmp, left, operand_of(emitter_, right));
  return relation == Relation::Equal  ? CondCode::kE
         : relation == Relation::Less ? CondCode::kL
                                      : CondCode::kLE;
}

/// For a NaN, VUCOMISD says both "below" and "equal", so only "above" can be trusted.
CondCode Scalars::compare(Relation relation, const Vector& left, const Vector& right) {
  if (relation != Relation::Equal) {
    cc_.emit(I::kIdVucomisd, right, left);
    return relation == Relation::Less ? CondCode::kA : CondCode::kAE;
  }
  const Vector mask = fresh_real();
  const Word bits = cc_.newInt64();
  cc_.emit(I::kIdVcmpsd, mask, left, right, asmjit::imm(x86::VCmpImm::kEQ_OQ));
  move(bits, mask);
  cc_.test(bits, bits);
  return CondCode::kNE;
}

void Scalars::jump_if(CondCode condition, const Label& target) { cc_.j(condition, target); }

void Scalars::select(CondCode condition, const Word& result, const Word& a, const Word& b) {
  cc_.mov(result, b);
  cc_.cmov(condition, result, a);
}

}  // namespace rushlight::core::cpu
