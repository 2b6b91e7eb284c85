#include "cpu/emitter.h"

#include <asmjit/arm/a64assembler.h>

#include "cpu/arm/legalize.h"
#include "runtime/support/error.h"

namespace rushlight::core::cpu {
namespace {

using I = a64::Inst;

a64::CondCode code_of(Condition condition) {
  using enum a64::CondCode;
  return std::array{kEQ, kNE, kLT, kLE, kGT, kGE}[static_cast<size_t>(condition)];
}

}  // namespace

/// An instruction takes a constant of at most 12 bits.
asmjit::Operand operand_of(Emitter& emitter, const Source& value) {
  const int64_t constant = value.constant().value_or(-1);
  if (constant >= 0 && constant < 4096) return value;
  return emitter.in_register(value);
}

/// Every AArch64 processor that runs Linux or macOS has NEON.
std::vector<InstructionSet> available_instruction_sets() {
  VectorUnit unit = neon;
  unit.has_dot_products = asmjit::CpuInfo::host().features().arm().hasDOTPROD();
  return {{"neon", unit}};
}

// asmjit never allocates x18, which Apple's systems reserve.
std::vector<Word> Emitter::begin(size_t arguments) {
  asmjit::FuncNode* function = cc_.addFunc(signature_of_words(arguments));
  function->frame().setPreservedFP();  // For `legalize`.
  std::vector<Word> words;
  for (size_t index = 0; index < arguments; ++index)
    function->setArg(index, words.emplace_back(cc_.newInt64()));
  return words;
}

void Emitter::finish() {
  cc_.endFunc();
  if (cc_.runPasses() != asmjit::kErrorOk) return;
  legalize(cc_);
  a64::Assembler assembler(cc_.code());
  cc_.serializeTo(&assembler);
}

Word Emitter::address_of(const Address& place) {
  // asmjit miscompiles a large displacement from a register that is not used again, so add it here.
  Word address;
  if (place.isRegHome()) {
    Address plain = place;
    plain.resetIndex();
    cc_.loadAddressOf(address = cc_.newInt64(), plain);
  } else {
    add(address = word(place.baseReg().as<Word>()), place.offset());
  }
  if (place.hasIndex()) add(address, place.indexReg().as<Word>());
  return address;
}

Word Emitter::product(const Source& value, int64_t factor) {
  const Word result = word(factor);
  multiply(result, value);
  return result;
}

void Emitter::assign(const Word& word, const Source& value) {
  cc_.emit(value.isMem() ? I::kIdLdr : I::kIdMov, word, value);
}

void Emitter::add(const Word& word, const Source& value) {
  const int64_t constant = value.constant().value_or(0);
  if (constant < 0 && constant != INT64_MIN) return subtract(word, -constant);
  cc_.emit(I::kIdAdd, word, word, operand_of(*this, value));
}

void Emitter::subtract(const Word& word, const Source& value) {
  cc_.emit(I::kIdSub, word, word, operand_of(*this, value));
}

void Emitter::multiply(const Word& word, const Source& value) { cc_.mul(word, word, in_register(value)); }

void Emitter::store(const Address& place, const Source& value) { cc_.str(in_register(value), place); }

void Emitter::prefetch(const Address& place) { cc_.emit(prefetch_stand_in, a64::xzr, place); }

void Emitter::jump(const Label& target) { cc_.b(target); }

void Emitter::jump_if(const Word& left, Condition condition, const Source& right, const Label& target) {
  cc_.emit(I::kIdCmp, left, operand_of(*this, right));
  cc_.b(code_of(condition), target);
}

void Emitter::count_down(const Word& counter, const Label& target) {
  cc_.sub(counter, counter, 1);
  cc_.cbnz(counter, target);
}

void Emitter::call_address(intptr_t function, std::initializer_list<Source> arguments) {
  std::vector<Word> held;
  for (const Source& argument : arguments) held.push_back(word(argument));
  asmjit::InvokeNode* call = nullptr;
  cc_.invoke(&call, asmjit::imm(function), signature_of_words(held.size()));
  ensure(call != nullptr, "a call could not be emitted");
  for (size_t index = 0; index < held.size(); ++index) call->setArg(index, held[index]);
  // asmjit would keep values in the link register, and in v8 to v15, of which only the low halves survive.
  asmjit::CallConv& convention = call->detail()._callConv;
  convention.setPreservedRegs(asmjit::RegGroup::kVec, 0);
  convention.setPreservedRegs(asmjit::RegGroup::kGp,
                              convention.preservedRegs(asmjit::RegGroup::kGp) & ~(1U << Word::kIdLr));
}

}  // namespace rushlight::core::cpu
