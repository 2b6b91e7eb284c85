#pragma once

#include <utility>

#include "tests/cuda/stand_in/ptx/machine.h"
#include "tests/cuda/stand_in/ptx/types.h"

namespace stand_in::ptx {

/// An instruction that computes its first operand from the others.
struct Form {
  Handler run;
  std::array<Type, 4> types;
  unsigned operand_count;
};

/// Looks up an opcode with all its modifiers, such as "mul.wide.s32". What is not listed is not known.
const Form* find_form(std::string_view opcode);

/// The amount of a shift, which is a .u32 whatever is shifted.
enum class Shift : uint32_t {};

/// `Unsigned` is the kind that stands for C++'s unsigned types.
template <class T, Type::Kind Unsigned = Type::Unsigned>
constexpr Type type_of() {
  if (std::is_same_v<T, bool>) return pred;
  if (std::is_same_v<T, Shift>) return u32;
  if (!std::is_integral_v<T>) return {Type::Float, 8 * sizeof(T)};
  return {std::is_signed_v<T> ? Type::Signed : Unsigned, 8 * sizeof(T)};
}

template <auto Function>
struct FormOf;

/// Makes an instruction of a function, whose signature gives the types of the operands.
template <class Result, class... Sources, Result (*Function)(Sources...)>
struct FormOf<Function> {
  template <size_t... Place>
  static Result call(const Instruction* at, Frame frame, std::index_sequence<Place...>) {
    return Function(from_slot<Sources>(frame[at->operands[Place + 1]])...);
  }

  static const Instruction* run(const Instruction* at, Frame frame, Machine&) {
    frame[at->operands[0]] = to_slot(call(at, frame, std::index_sequence_for<Sources...>()));
    return at + 1;
  }

  template <Type::Kind Unsigned>
  static constexpr Form form{
      run, {type_of<Result, Unsigned>(), type_of<Sources, Unsigned>()...}, 1 + sizeof...(Sources)};
};

template <auto Function>
constexpr const Form& typed = FormOf<Function>::template form<Type::Unsigned>;
template <auto Function>
constexpr const Form& untyped = FormOf<Function>::template form<Type::Bits>;

// These fill the table, before the first look-up. An opcode is `stem` and the name of `last`.
void define(std::string_view stem, Type last, const Form& form);
void define_arithmetic();
void define_conversions();

}  // namespace stand_in::ptx
