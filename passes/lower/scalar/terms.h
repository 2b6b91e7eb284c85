#pragma once

#include "interpreter/native_loop.h"
#include "runtime/kernel/scalar/writer.h"

namespace rushlight::core::scalar {

/// The compile-time representation of one of the graph's values, while its loop is lowered.
struct Term {
  enum class Kind : uint8_t {
    Number,
    None,
    Opaque,  ///< Not a number. The code only refers to it by `place`.
    Tuple,   ///< Exists only as `items`, and is never built at run time.
  };
  Kind kind = Kind::None;
  Number number{};
  /// For an optional number, a word that is 0 when it is None. An uninitialized value counts as None.
  std::optional<Datum> presence{};
  NativeLoop::Place place{};
  std::vector<Term> items{};
  /// Whether it is known before the first trip.
  bool is_invariant = false;

  static Term of(const Number& number) { return {Kind::Number, number}; }
  bool is(Kind other) const { return kind == other; }
};

using Terms = std::vector<Term>;

/// Moves terms between registers and places.
class TermWriter {
 public:
  TermWriter(NativeLoop& loop, Writer& writer) : loop_(loop), writer_(writer) {}

  Term constant(const Value& value);
  /// A new place for whatever the variable may hold.
  NativeLoop::Place place_for(const Var& var);
  Term load(const NativeLoop::Place& place);
  /// The term must have the kind that the place holds. Only a number needs an instruction.
  void store(const NativeLoop::Place& place, const Term& term);
  /// Puts a term where a NativeLoop::Request can read it, and returns that place. Not for tuples.
  NativeLoop::Place hand_over(const Term& term);

  /// Gives up if the number is None.
  const Number& present(const Term& term);
  /// New registers for a number, which may be assigned again and again.
  Term variable(Value::Tag tag, bool may_be_none);
  /// A new variable for a number. Any other term is returned as it is, and no different term fits it.
  Term variable_like(const Term& term);
  Term variable_for(const Var& var, const Term& initial);
  static bool fits(const Term& term, const Term& variable);
  /// Converts the term to the variable's representation. A pending comparison becomes 0 or 1.
  Term shaped_like(const Term& term, const Term& variable);
  void assign(const Term& variable, const Term& term);

 private:
  NativeLoop::Place number_place(Value::Tag tag, bool may_be_none);

  NativeLoop& loop_;
  Writer& writer_;
};

}  // namespace rushlight::core::scalar
