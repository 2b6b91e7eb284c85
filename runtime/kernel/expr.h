#pragma once

#include <map>

#include "runtime/kernel/kernel.h"

namespace rushlight::core {

class BodyBuilder;

/// A value in a kernel that is being built. Arithmetic on it adds instructions, so a scalar function
/// is written once, as plain C++, and serves the interpreter and every back end.
class Expr {
 public:
  Expr() = default;
  Expr(BodyBuilder& builder, int id) : builder_(&builder), id_(id) {}

  BodyBuilder& builder() const { return *builder_; }
  int id() const { return id_; }
  DType type() const;
  /// A constant of this value's type.
  Expr like(double number) const;

 private:
  BodyBuilder* builder_ = nullptr;
  int id_ = Instruction::absent;
};

/// Builds a Body, sharing repeated instructions, folding constant ones, and forwarding a store to
/// a later load of the same access. Accesses to one buffer must be equal or disjoint if either writes.
class BodyBuilder {
 public:
  Expr constant(DType type, double number);
  Expr constant_bits(DType type, uint64_t bits);
  Expr load(const Access& access);
  Expr index(const Access& access);
  Expr random(DType type, const Access& access, Expr seed, Expr block, Expr word);
  /// `value` must have been cast to the access's dtype.
  void store(const Access& access, Expr value);
  /// `index` must lie below the access's limit.
  Expr gather(const Access& access, Expr index);
  void scatter(const Access& access, Expr value, Expr index);
  /// Any instruction without an access.
  Expr emit(ScalarOp op, DType type, Expr a = {}, Expr b = {}, Expr c = {});
  /// Appends one instruction of another body. `values` stand for that body's earlier instructions.
  Expr copy(const Body& body, const Instruction& next, std::span<const Expr> values);
  /// Appends another body's instructions. `reduced`, if given, takes the place of its reduction's result.
  void append(const Body& body, std::optional<Expr> reduced = {});

  const Instruction& instruction(Expr value) const { return body_.instructions[value.id()]; }
  /// The pruned body.
  Body finish();

 private:
  Expr push(const Instruction& instruction);
  Expr intern(const Instruction& instruction);
  int& slot_for(const Instruction& instruction);
  uint64_t number_of(const Access& access);
  std::optional<Expr> fold(const Instruction& instruction);
  std::optional<Expr> simplify(ScalarOp op, DType type, Expr a, Expr b, Expr c);
  bool is_constant(Expr value, double number);
  std::optional<Expr> truth_behind(Expr value);

  Body body_;
  // A hash table of the instructions, with open addressing for speed: fusion rebuilds long bodies many times.
  std::vector<int> known_;
  std::map<uint64_t, int> last_stores_;  // By access.
};

/// An instruction whose result has the type of its first operand.
Expr apply(ScalarOp op, Expr a, Expr b = {}, Expr c = {});

Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator/(Expr a, Expr b);
Expr operator&(Expr a, Expr b);
Expr operator|(Expr a, Expr b);
Expr operator^(Expr a, Expr b);
Expr operator<(Expr a, Expr b);
Expr operator<=(Expr a, Expr b);
Expr equal(Expr a, Expr b);
Expr not_equal(Expr a, Expr b);
Expr operator-(Expr a);
/// Logical negation of a Bool.
Expr operator!(Expr a);
inline Expr operator>(Expr a, Expr b) { return b < a; }
inline Expr operator>=(Expr a, Expr b) { return b <= a; }

inline Expr operator+(Expr a, double b) { return a + a.like(b); }
inline Expr operator-(Expr a, double b) { return a - a.like(b); }
inline Expr operator-(double a, Expr b) { return b.like(a) - b; }
inline Expr operator*(Expr a, double b) { return a * a.like(b); }
inline Expr operator/(double a, Expr b) { return b.like(a) / b; }
inline Expr operator<(Expr a, double b) { return a < a.like(b); }
inline Expr operator>(Expr a, double b) { return a > a.like(b); }
inline Expr equal(Expr a, double b) { return equal(a, a.like(b)); }
inline Expr not_equal(Expr a, double b) { return not_equal(a, a.like(b)); }

/// Rounds once for floats.
Expr fma(Expr a, Expr b, Expr c);
Expr select(Expr condition, Expr if_true, Expr if_false);
/// Reinterprets a float as the integer of the same width, or the reverse.
Expr bitcast(Expr a);
/// The value that a tensor of `dtype` would hold, in that dtype's register type.
Expr cast(Expr a, DType dtype);
/// Makes the kernel fail where `condition` holds.
void fail_where(Expr condition);

}  // namespace rushlight::core
