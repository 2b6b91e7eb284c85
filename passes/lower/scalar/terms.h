#pragma once

#include "interpreter/native_loop.h"
#include "runtime/kernel/scalar/writer.h"

namespace rushlight::core::scalar {

/// What stands for one of the graph's values while its loop is lowered.
struct Term {
  enum class Kind : uint8_t {
    Number,
    None,
    Opaque,  ///< It lies at `place`.
    Tuple,   ///< That is never made.
  };
  Kind kind = Kind::None;
  Number number{};
  /// A word that is 0 while a number is None. A value that no path should read is None too.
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
  /// The term has the place's form. Only a number needs storing.
  void store(const NativeLoop::Place& place, const Term& term);
  /// Leaves any term but a tuple where a request can read it.
  NativeLoop::Place hand_over(const Term& term);

  /// Gives up if the number is None.
  const Number& present(const Term& term);
  /// New registers for a number, which may be assigned again and again.
  Term variable(Value::Tag tag, bool may_be_none);
  /// Anything but a number is its own variable, which only it fits.
  Term variable_like(const Term& term);
  Term variable_for(const Var& var, const Term& initial);
  static bool fits(const Term& term, const Term& variable);
  /// The term in the variable's form, with a bool worked out.
  Term shaped_like(const Term& term, const Term& variable);
  void assign(const Term& variable, const Term& term);

 private:
  NativeLoop::Place number_place(Value::Tag tag, bool may_be_none);

  NativeLoop& loop_;
  Writer& writer_;
};

}  // namespace rushlight::core::scalar
