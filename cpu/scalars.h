#pragma once

#include "cpu/emitter.h"
#include "runtime/kernel/scalar/program.h"

namespace rushlight::core::cpu {

/// Emits the steps of a scalar program that differ between x86-64 and AArch64. Floats live in vector
/// registers.
class Scalars {
 public:
  explicit Scalars(Emitter& emitter) : emitter_(emitter), cc_(emitter.compiler()) {}

  Vector fresh_real();
  /// Copies 64 bits between registers of either kind, or between one and memory.
  void move(const asmjit::Operand& target, const asmjit::Operand& source);

  /// `result` must be a different register from both operands.
  void compute(scalar::Action action, const Word& result, const Word& a, const Source& b);
  void compute(scalar::Action action, const Vector& result, const Vector& a, const Vector& b);
  void convert(const Vector& result, const Word& a);
  void convert(const Word& result, const Vector& a);

  /// These set the flags, and give the condition under which the relation holds.
  CondCode compare(scalar::Relation relation, const Word& left, const Source& right);
  CondCode compare(scalar::Relation relation, const Vector& left, const Vector& right);
  void jump_if(CondCode condition, const Label& target);
  void select(CondCode condition, const Word& result, const Word& a, const Word& b);

 private:
  Emitter& emitter_;
  Compiler& cc_;
};

}  // namespace rushlight::core::cpu
