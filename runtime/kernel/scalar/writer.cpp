#include "runtime/kernel/scalar/writer.h"

namespace rushlight::core::scalar {

Number Number::of(const Value& constant) {
  if (constant.is(Value::Tag::Float)) return real(Datum::real(constant.real()));
  return {constant.tag(), Datum::word(constant.integer())};
}

Test Number::truth() const { return test.value_or(Test{Relation::Equal, datum, {datum.is_real}, true}); }

std::optional<bool> outcome_of(const Test& test) {
  if (test.left.is_real || !test.left.is_constant() || !test.right.is_constant()) return std::nullopt;
  const bool holds = test.left.bits == test.right.bits
                         ? test.relation != Relation::Less
                         : test.relation != Relation::Equal && test.left.bits < test.right.bits;
  return holds != test.is_negated;
}

Datum Writer::apply(Action action, Datum a, Datum b) {
  return add({action, fresh(action == Action::ToReal || (a.is_real && action != Action::Truncate)), a, b});
}

Datum Writer::select(const Test& test, Datum a, Datum b) {
  if (const std::optional<bool> holds = outcome_of(test)) return *holds ? a : b;
  return add({Action::Select, fresh(a.is_real), a, b, test});
}

Datum Writer::copy(Datum a, bool as_real) { return add({Action::Move, fresh(as_real), a}); }

Datum Writer::load(int64_t slot, bool is_real) {
  return add({.action = Action::Load, .result = fresh(is_real), .number = slot});
}

void Writer::require(const Test& test) {
  if (outcome_of(test) != true) jump_if(test.negated(), give_up);
}

Datum Writer::datum_of(const Number& number) {
  return number.test ? select(*number.test, Datum::word(1), Datum::word(0)) : number.datum;
}

Datum Writer::real_of(const Number& number) {
  const Datum datum = datum_of(number);
  if (datum.is_real) return datum;
  return datum.is_constant() ? Datum::real(static_cast<double>(datum.bits)) : apply(Action::ToReal, datum);
}

}  // namespace rushlight::core::scalar
