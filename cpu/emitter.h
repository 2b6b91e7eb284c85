#pragma once

#include <functional>
#include <initializer_list>

#include "cpu/target.h"

namespace rushlight::core::cpu {

using asmjit::Label;

/// 64 bits to read: from a register, from memory, or a constant.
struct Source : asmjit::Operand {
  Source(const Word& word) : Operand(word) {}
  Source(const Address& address) : Operand(address) {}
  Source(int64_t constant) : Operand(asmjit::imm(constant)) {}
  static Source pointer(const void* target) { return reinterpret_cast<intptr_t>(target); }

  std::optional<int64_t> constant() const {
    return isImm() ? std::optional(as<asmjit::Imm>().value()) : std::nullopt;
  }
};

/// Comparisons of signed integers.
enum class Condition : uint8_t { Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual };

/// The address `pointer + bytes`.
Address at(const Word& pointer, int64_t bytes = 0);
/// Adds a constant, which must fit in 32 bits, to an address.
Address displaced(Address address, int64_t bytes);
/// Adds `bytes << shift` to an address that has no index yet. `shift` is at most `largest_index_shift`.
Address indexed(Address address, const Word& bytes, int shift = 0);

/// Emits one function: its words (64-bit integers and pointers), control flow, stack and calls. Registers
/// are virtual, so there are any number of them.
class Emitter {
 public:
  Emitter(asmjit::CodeHolder& code, VectorUnit unit) : cc_(&code), unit_(unit) {}

  VectorUnit unit() const { return unit_; }
  /// Only for the code in x86/ and arm/.
  Compiler& compiler() { return cc_; }

  /// Starts the function, and returns its arguments.
  std::vector<Word> begin(size_t arguments);
  void return_value(const Source& value);
  /// Ends the function, allocates its registers and encodes it.
  void finish();

  /// A new register, which may be assigned again and again.
  Word word(const Source& initial);
  /// The value in a register, which may be the value's own and so must not be written.
  Word in_register(const Source& value) { return value.isReg() ? value.as<Word>() : word(value); }
  Word address_of(const Address& place);
  Word product(const Source& value, int64_t factor);
  void assign(const Word& word, const Source& value);
  void add(const Word& word, const Source& value);
  void subtract(const Word& word, const Source& value);
  void multiply(const Word& word, const Source& value);
  void store(const Address& place, const Source& value);
  /// Starts to bring a line into the first-level cache. The address need not be valid.
  void prefetch(const Address& place);

  Label label() { return cc_.newLabel(); }
  void bind(const Label& label) { cc_.bind(label); }
  void jump(const Label& target);
  void jump_if(const Word& left, Condition condition, const Source& right, const Label& target);
  /// Takes 1 from the counter, and jumps unless that leaves 0.
  void count_down(const Word& counter, const Label& target);

  /// A place in the code, at which more can be inserted later.
  using Mark = asmjit::BaseNode*;
  Mark mark() const { return cc_.cursor(); }
  /// Puts what `emit` emits at the mark, and moves the mark past it.
  void insert_at(Mark& mark, const std::function<void()>& emit);

  /// Room in the function's frame. An alignment above that of the unit's vectors may be ignored.
  Address stack(int64_t bytes, int alignment);
  /// Says that nothing on the stack is needed any more, so that later code can take the same room.
  void reuse_stack() { areas_in_use_ = 0; }

  /// Calls a function that takes only words and does not throw.
  template <class... Parameters>
  void call(void (*function)(Parameters...), std::initializer_list<Source> arguments) {
    call_address(reinterpret_cast<intptr_t>(function), arguments);
  }

 private:
  void call_address(intptr_t function, std::initializer_list<Source> arguments);

  struct Area {
    Address place;
    int64_t bytes;
  };

  Compiler cc_;
  VectorUnit unit_;
  std::vector<Area> large_areas_;
  size_t areas_in_use_ = 0;
};

/// For x86/ and arm/: the value in a form that an add, subtract or compare takes as its last operand.
asmjit::Operand operand_of(Emitter& emitter, const Source& value);

/// The signature of a function that takes this many words and returns one.
asmjit::FuncSignature signature_of_words(size_t arguments);

}  // namespace rushlight::core::cpu
