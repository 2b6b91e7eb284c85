#include "cpu/scalars.h"

namespace rushlight::core::cpu {
namespace {

using I = a64::Inst;
using scalar::Action;
using scalar::Relation;

}  // namespace

Vector Scalars::fresh_real() { return cc_.newVecD(); }

void Scalars::move(const asmjit::Operand& target, const asmjit::Operand& source) {
  if (target.isMem()) {
    cc_.emit(a64::Reg::isVec(source) ? I::kIdStr_v : I::kIdStr, source, target);
  } else if (source.isMem()) {
    cc_.emit(a64::Reg::isVec(target) ? I::kIdLdr_v : I::kIdLdr, target, source);
  } else {
    cc_.emit(a64::Reg::isVec(target) || a64::Reg::isVec(source) ? I::kIdFmov_v : I::kIdMov, target, source);
  }
}

void Scalars::compute(Action action, const Word& result, const Word& a, const Source& b) {
  const auto plain = [&](asmjit::InstId id) { cc_.emit(id, result, a, emitter_.in_register(b)); };
  const auto with_constant = [&](asmjit::InstId id) { cc_.emit(id, result, a, operand_of(emitter_, b)); };
  switch (action) {
    case Action::Add: return with_constant(I::kIdAdd);
    case Action::Subtract: return with_constant(I::kIdSub);
    case Action::Multiply: return plain(I::kIdMul);
    case Action::Divide: return plain(I::kIdSdiv);
    case Action::And: return plain(I::kIdAnd);
    case Action::Or: return plain(I::kIdOrr);
    case Action::Xor: return plain(I::kIdEor);
    case Action::ShiftLeft: return plain(I::kIdLsl);
    case Action::ShiftRight: return plain(I::kIdAsr);
    default: throw_internal("a step does not take words");
  }
}

void Scalars::compute(Action action, const Vector& result, const Vector& a, const Vector& b) {
  const auto binary = [&](asmjit::InstId id) { cc_.emit(id, result, a, b); };
  const auto unary = [&](asmjit::InstId id) { cc_.emit(id, result, a); };
  switch (action) {
    case Action::Add: return binary(I::kIdFadd_v);
    case Action::Subtract: return binary(I::kIdFsub_v);
    case Action::Multiply: return binary(I::kIdFmul_v);
    case Action::Divide: return binary(I::kIdFdiv_v);
    case Action::Sqrt: return unary(I::kIdFsqrt_v);
    case Action::Floor: return unary(I::kIdFrintm_v);
    case Action::Ceil: return unary(I::kIdFrintp_v);
    case Action::Round: return unary(I::kIdFrinti_v);
    default: throw_internal("a step does not take reals");
  }
}

void Scalars::convert(const Vector& result, const Word& a) { cc_.scvtf(result, a); }

void Scalars::convert(const Word& result, const Vector& a) { cc_.fcvtzs(result, a); }

CondCode Scalars::compare(Relation relation, const Word& left, const Source& right) {
  cc_.emit(I::kIdCmp, left, operand_of(emitter_, right));
  return relation == Relation::Equal  ? CondCode::kEQ
         : relation == Relation::Less ? CondCode::kLT
                                      : CondCode::kLE;
}

/// LT and LE would hold for a NaN.
CondCode Scalars::compare(Relation relation, const Vector& left, const Vector& right) {
  cc_.fcmp(left, right);
  return relation == Relation::Equal  ? CondCode::kEQ
         : relation == Relation::Less ? CondCode::kMI
                                      : CondCode::kLS;
}

void Scalars::jump_if(CondCode condition, const Label& target) { cc_.b(condition, target); }

void Scalars::select(CondCode condition, const Word& result, const Word& a, const Word& b) {
  cc_.csel(result, a, b, asmjit::imm(condition));
}

}  // namespace rushlight::core::cpu
