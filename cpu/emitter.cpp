#include "cpu/emitter.h"

#include "runtime/support/error.h"

// The part of Emitter that is the same for every target.

namespace rushlight::core::cpu {

Address at(const Word& pointer, int64_t bytes) { return displaced(Address(pointer, 0), bytes); }

Address displaced(Address address, int64_t bytes) {
  const int64_t total = address.offset() + bytes;
  ensure(total == static_cast<int32_t>(total), "an element is out of a displacement's reach");
  address.setOffset(total);
  return address;
}

Address indexed(Address address, const Word& bytes, int shift) {
  ensure(!address.hasIndex(), "an address has two indices");
  address.setIndex(bytes);
  if (shift != 0) address.setShift(shift);
  return address;
}

asmjit::FuncSignature signature_of_words(size_t arguments) {
  constexpr auto word = asmjit::TypeId::kInt64;
  static constexpr std::array words{word, word, word, word, word, word};
  ensure(arguments <= words.size(), "a function has too many arguments");
  asmjit::FuncSignature signature{};
  signature.init(asmjit::CallConvId::kHost, asmjit::FuncSignature::kNoVarArgs, word, words.data(), arguments);
  return signature;
}

Word Emitter::word(const Source& initial) {
  const Word made = cc_.newInt64();
  assign(made, initial);
  return made;
}

void Emitter::insert_at(Mark& mark, const std::function<void()>& emit) {
  Mark end = cc_.setCursor(mark);
  const bool is_at_end = end == mark;
  emit();
  mark = cc_.cursor();
  if (!is_at_end) cc_.setCursor(end);
}

Address Emitter::stack(int64_t bytes, int alignment) {
  constexpr int64_t smallest_reused_area = 1024;
  // asmjit cannot align the stack of AArch64 any further.
  if (bytes < smallest_reused_area) return cc_.newStack(bytes, std::min(alignment, widest_vector_bytes));
  if (areas_in_use_ == large_areas_.size()) large_areas_.push_back({cc_.newStack(bytes, unit_.bytes), bytes});
  Area& area = large_areas_[areas_in_use_++];
  area.bytes = std::max(area.bytes, bytes);
  cc_.setStackSize(area.place, area.bytes);
  return area.place;
}

void Emitter::return_value(const Source& value) { cc_.ret(word(value)); }

}  // namespace rushlight::core::cpu
