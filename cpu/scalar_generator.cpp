#include "cpu/scalar_generator.h"

#include "cpu/machine_code.h"
#include "cpu/scalars.h"

namespace rushlight::core {
namespace cpu {
namespace {

using scalar::Action;
using scalar::Datum;
using scalar::Step;

class ProgramEmitter {
 public:
  ProgramEmitter(Emitter& emitter, const scalar::Program& program)
      : emitter_(emitter), program_(program), registers_(program.register_count) {}

  void emit() {
    // The register allocator rewrites operands, and asmjit encodes some invalid forms as other instructions.
    emitter_.compiler().addDiagnosticOptions(asmjit::DiagnosticOptions::kValidateAssembler);
    slots_ = emitter_.word(at(emitter_.begin(1)[0]));
    for (int label = 0; label < program_.label_count; ++label) labels_.push_back(emitter_.label());
    for (const Step& step : program_.steps) emit(step);
    emitter_.return_value(1);
  }

 private:
  /// The datum's register. A constant is loaded into a new register.
  asmjit::Operand register_of(const Datum& datum) {
    if (datum.is_constant() && !datum.is_real) return emitter_.word(datum.bits);
    if (datum.is_constant()) {
      const Vector loaded = scalars_.fresh_real();
      scalars_.move(loaded, emitter_.compiler().newInt64Const(asmjit::ConstPoolScope::kLocal, datum.bits));
      return loaded;
    }
    asmjit::Operand& held = registers_[datum.index];
    if (held.isNone() && datum.is_real) held = scalars_.fresh_real();
    if (held.isNone()) held = emitter_.compiler().newInt64();
    return held;
  }

  Word word(const Datum& datum) { return register_of(datum).as<Word>(); }
  Vector real(const Datum& datum) { return register_of(datum).as<Vector>(); }
  Source source(const Datum& datum) { return datum.is_constant() ? Source(datum.bits) : Source(word(datum)); }
  Address slot(int64_t number) const { return at(slots_, number * int64_t{sizeof(int64_t)}); }

  CondCode compare(const scalar::Test& test) {
    const CondCode holds = test.left.is_real
                               ? scalars_.compare(test.relation, real(test.left), real(test.right))
                               : scalars_.compare(test.relation, word(test.left), source(test.right));
    return test.is_negated ? negateCond(holds) : holds;
  }

  void move(const Datum& target, const Datum& value) {
    if (value.is_constant() && !target.is_real) return emitter_.assign(word(target), value.bits);
    scalars_.move(register_of(target), register_of(value));
  }

  void select(const Step& step) {
    if (!step.result.is_real) {
      const Word a = word(step.a);
      const Word b = word(step.b);
      return scalars_.select(compare(step.test), word(step.result), a, b);
    }
    const Label chosen = emitter_.label();
    move(step.result, step.a);
    scalars_.jump_if(compare(step.test), chosen);
    move(step.result, step.b);
    emitter_.bind(chosen);
  }

  void compute(const Step& step) {
    if (!step.a.is_real)
      return scalars_.compute(step.action, word(step.result), word(step.a), source(step.b));
    const Vector a = real(step.a);
    scalars_.compute(step.action, real(step.result), a, step.b.is_real ? real(step.b) : a);
  }

  void emit(const Step& step) {
    switch (step.action) {
      case Action::Move: return move(step.result, step.a);
      case Action::Select: return select(step);
      case Action::ToReal: return scalars_.convert(real(step.result), word(step.a));
      case Action::Truncate: return scalars_.convert(word(step.result), real(step.a));
      case Action::Load: return scalars_.move(register_of(step.result), slot(step.number));
      case Action::Store: return scalars_.move(slot(step.number), register_of(step.a));
      case Action::Ask: return emitter_.call(program_.helper, {slots_, step.number});
      case Action::Label: return emitter_.bind(labels_[step.number]);
      case Action::Jump: return emitter_.jump(labels_[step.number]);
      case Action::JumpIf: return scalars_.jump_if(compare(step.test), labels_[step.number]);
      default: return compute(step);
    }
  }

  Emitter& emitter_;
  Scalars scalars_{emitter_};
  const scalar::Program& program_;
  std::vector<asmjit::Operand> registers_;
  std::vector<Label> labels_;
  Word slots_;
};

class ScalarGenerator final : public scalar::CodeGenerator {
 public:
  explicit ScalarGenerator(VectorUnit unit) : unit_(unit) {}

  std::shared_ptr<const CompiledKernel> compile(const scalar::Program& program) override {
    return generate(program, nullptr);
  }

  std::string listing(const scalar::Program& program) override {
    return listing_of([&](asmjit::Logger* logger) { generate(program, logger); });
  }

 private:
  std::shared_ptr<const CompiledKernel> generate(const scalar::Program& program, asmjit::Logger* logger) {
    const auto emit = [&](Emitter& emitter) { ProgramEmitter(emitter, program).emit(); };
    return assemble(unit_, emit, logger);
  }

  const VectorUnit unit_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<scalar::CodeGenerator> make_scalar_generator() {
  const std::vector<cpu::InstructionSet> sets = cpu::available_instruction_sets();
  // Scalar code gains nothing from wide vectors, so take the narrowest instruction set.
  return sets.empty() ? nullptr : std::make_unique<cpu::ScalarGenerator>(sets.back().unit);
}

}  // namespace rushlight::core
