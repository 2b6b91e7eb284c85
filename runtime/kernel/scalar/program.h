#pragma once

// The IR for loops over plain numbers: a flat list of steps on virtual registers, with labels and jumps. A
// program exchanges values with C++ through an array of 64-bit slots.

#include <vector>

#include "runtime/kernel/backend.h"

namespace rushlight::core::scalar {

/// A register or a constant. It is a float64, or else a word: an int64, or a bool as 0 or 1.
struct Datum {
  bool is_real = false;
  int32_t index = -1;  ///< Of the register.
  int64_t bits = 0;    ///< Of the constant.

  static Datum word(int64_t value) { return {.bits = value}; }
  static Datum real(double value) { return {.is_real = true, .bits = std::bit_cast<int64_t>(value)}; }
  bool is_constant() const { return index < 0; }
  bool is(int64_t value) const { return !is_real && is_constant() && bits == value; }
};

/// Every relation is false if an operand is NaN.
enum class Relation : uint8_t { Less, LessEqual, Equal };

/// Compares two words or two reals.
struct Test {
  Relation relation = Relation::Equal;
  Datum left{}, right{};
  bool is_negated = false;

  Test negated() const { return {relation, left, right, !is_negated}; }
};

/// Arithmetic on words wraps around.
enum class Action : uint8_t {
  Move,  ///< The bits of `a`, which may be of the other kind.
  Add,
  Subtract,
  Multiply,
  Divide,  ///< Words round towards zero, and `b` is neither 0 nor -1.
  Select,  ///< `a` if the test holds, else `b`.

  // On words. A shift's count is taken modulo 64.
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,  ///< Keeps the sign.
  ToReal,

  // On reals.
  Sqrt,
  Floor,
  Ceil,
  Round,
  Truncate,  ///< To a word, which must be able to hold it.

  // These have a `number`.
  Load,   ///< From that slot.
  Store,  ///< `a` to that slot.
  Ask,    ///< Calls the helper with that request. It may read and write any slot.
  Label,
  Jump,
  JumpIf,
};

/// Only a Move may assign a register that has been assigned before.
struct Step {
  Action action = Action::Move;
  Datum result{}, a{}, b{};
  Test test{};
  int64_t number = 0;
};

/// Every step can be reached, and the function returns after the last.
struct Program {
  std::vector<Step> steps;
  int32_t register_count = 0;
  int32_t label_count = 0;
  /// Never throws.
  void (*helper)(int64_t* slots, int64_t request) = nullptr;
};

/// Turns programs into code whose one buffer is their slots. Any thread may call it.
class CodeGenerator {
 public:
  virtual ~CodeGenerator() = default;
  virtual std::shared_ptr<const CompiledKernel> compile(const Program& program) = 0;
  virtual std::string listing(const Program& program) = 0;
};

}  // namespace rushlight::core::scalar
