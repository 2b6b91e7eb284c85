#include "cpu/emitter.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "cpu/x86/amx.h"
#include "runtime/support/error.h"

namespace rushlight::core::cpu {
namespace {

namespace I = x86::Inst;

x86::CondCode code_of(Condition condition) {
  using enum x86::CondCode;
  return std::array{kE, kNE, kL, kLE, kG, kGE}[static_cast<size_t>(condition)];
}

/// Windows grows a stack only when the page just below it is touched, so a large frame's pages must be
/// touched in order. This goes before the prologue, where r11 is free.
void probe_stack(Compiler& cc, asmjit::FuncNode& function) {
  constexpr int32_t page = 4096;
  const asmjit::FuncFrame& frame = function.frame();
  const auto depth =
      static_cast<int32_t>(frame.pushPopSaveSize() + frame.finalStackAlignment() + frame.stackAdjustment());
  if (depth < page / 2) return;
  cc.setCursor(&function);
  const Label next_page = cc.newLabel();
  cc.xor_(x86::r11d, x86::r11d);
  cc.bind(next_page);
  cc.sub(x86::r11, page);
  cc.test(x86::dword_ptr(x86::rsp, x86::r11), x86::r11d);
  cc.cmp(x86::r11, -depth);
  cc.jg(next_page);
}

}  // namespace

/// An instruction takes a constant of at most 32 bits.
asmjit::Operand operand_of(Emitter& emitter, const Source& value) {
  if (value.isMem()) return sized(value.as<Address>(), sizeof(int64_t));
  const int64_t constant = value.constant().value_or(0);
  if (constant != static_cast<int32_t>(constant)) return emitter.word(value);
  return value;
}

std::vector<InstructionSet> available_instruction_sets() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  // These also ask whether the operating system saves the registers.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        asmjit::CpuInfo::host().features().x86().hasF16C();
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  const auto& features = asmjit::CpuInfo::host().features().x86();
  VectorUnit wide = avx512, narrow = avx2;
  wide.has_dot_products = features.hasAVX512_VNNI();
  wide.has_bfloat16_products = features.hasAVX512_BF16();
  // Some versions of asmjit look for AVX-VNNI at the wrong bit.
  unsigned more = 0, unused = 0;
  narrow.has_dot_products =
      __get_cpuid_count(7, 1, &more, &unused, &unused, &unused) != 0 && (more & 1U << 4) != 0;
  // Vectors take the products that do not suit the matrix unit, from the same packed weights.
  if (has_avx2 && has_avx512 && wide.has_dot_products && wide.has_bfloat16_products &&
      features.hasAMX_TILE() && features.hasAMX_INT8() && features.hasAMX_BF16()) {
    sets.push_back({"amx", wide});
    sets.back().unit.claim_matrix_unit = claim_amx;
  }
  if (has_avx2 && has_avx512) sets.push_back({"avx512", wide});
  if (has_avx2) sets.push_back({"avx2", narrow});
#endif
  return sets;
}

std::vector<Word> Emitter::begin(size_t arguments) {
  asmjit::FuncNode* function = cc_.addFunc(signature_of_words(arguments));
  function->frame().setAvxEnabled();
  function->frame().setAvxCleanup();
  if (unit_.bytes == avx512.bytes) function->frame().setAvx512Enabled();
  std::vector<Word> words;
  for (size_t index = 0; index < arguments; ++index)
    function->setArg(index, words.emplace_back(cc_.newInt64()));
  return words;
}

void Emitter::finish() {
  asmjit::FuncNode* function = cc_.func();
  cc_.endFunc();
  if (cc_.runPasses() != asmjit::kErrorOk) return;
  if (cc_.environment().isPlatformWindows()) probe_stack(cc_, *function);
  x86::Assembler assembler(cc_.code());
  assembler.addEncodingOptions(cc_.encodingOptions());
  assembler.addDiagnosticOptions(cc_.diagnosticOptions());
  cc_.serializeTo(&assembler);
}

Word Emitter::address_of(const Address& place) {
  const Word address = cc_.newInt64();
  cc_.lea(address, place);
  return address;
}

Word Emitter::product(const Source& value, int64_t factor) {
  if (value.isImm() || factor != static_cast<int32_t>(factor)) {
    const Word result = word(factor);
    multiply(result, value);
    return result;
  }
  const Word result = cc_.newInt64();
  cc_.emit(I::kIdImul, result, operand_of(*this, value), asmjit::imm(factor));
  return result;
}

void Emitter::assign(const Word& word, const Source& value) {
  cc_.emit(I::kIdMov, word, value.isImm() ? asmjit::Operand(value) : operand_of(*this, value));
}

void Emitter::add(const Word& word, const Source& value) {
  cc_.emit(I::kIdAdd, word, operand_of(*this, value));
}

void Emitter::subtract(const Word& word, const Source& value) {
  cc_.emit(I::kIdSub, word, operand_of(*this, value));
}

void Emitter::multiply(const Word& word, const Source& value) {
  cc_.emit(I::kIdImul, word, operand_of(*this, value));
}

void Emitter::store(const Address& place, const Source& value) {
  cc_.emit(I::kIdMov, sized(place, sizeof(int64_t)),
           value.isMem() ? asmjit::Operand(word(value)) : operand_of(*this, value));
}

void Emitter::prefetch(const Address& place) { cc_.prefetcht0(sized(place, 0)); }

void Emitter::jump(const Label& target) { cc_.jmp(target); }

void Emitter::jump_if(const Word& left, Condition condition, const Source& right, const Label& target) {
  right.constant() == 0 ? cc_.test(left, left) : cc_.emit(I::kIdCmp, left, operand_of(*this, right));
  cc_.j(code_of(condition), target);
}

void Emitter::count_down(const Word& counter, const Label& target) {
  cc_.dec(counter);
  cc_.jnz(target);
}

void Emitter::call_address(intptr_t function, std::initializer_list<Source> arguments) {
  std::vector<asmjit::Operand> held;
  for (const Source& argument : arguments)
    held.push_back(argument.isMem() ? Source(word(argument)) : argument);
  asmjit::InvokeNode* call = nullptr;
  cc_.invoke(&call, asmjit::imm(function), signature_of_words(held.size()));
  ensure(call != nullptr, "a call could not be emitted");
  for (size_t index = 0; index < held.size(); ++index) call->_setArg(index, 0, held[index]);
  // On Windows, asmjit would keep vectors in registers 6 to 15, of which only the low 128 bits survive.
  call->detail()._callConv.setPreservedRegs(asmjit::RegGroup::kVec, 0);
}

}  // namespace rushlight::core::cpu
