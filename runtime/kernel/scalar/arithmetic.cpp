// The counterparts of operators/builtins/numbers.cpp and its neighbours, for the operators that are too cheap
// to call.

#include "runtime/kernel/scalar/arithmetic.h"

#include <algorithm>

#include "runtime/ir/operator.h"

namespace rushlight::core::scalar {
namespace {

using enum Action;
using enum Relation;
using Operands = std::span<const Number>;

constexpr Datum zero{};
constexpr Datum one{.bits = 1};
constexpr Datum minus_one{.bits = -1};
constexpr Datum highest_bit{.bits = 63};

bool has_real(Operands operands) { return std::ranges::any_of(operands, &Number::is_real); }
Number number_of(Datum datum) { return datum.is_real ? Number::real(datum) : Number::integer(datum); }

/// Both as reals if either is one.
std::pair<Datum, Datum> promoted(Writer& writer, Operands operands) {
  if (has_real(operands)) return {writer.real_of(operands[0]), writer.real_of(operands[1])};
  return {writer.datum_of(operands[0]), writer.datum_of(operands[1])};
}

template <Action action>
Number arithmetic(Writer& writer, Operands operands) {
  const auto [a, b] = promoted(writer, operands);
  return number_of(writer.apply(action, a, b));
}

template <Action action>
Number bitwise(Writer& writer, Operands operands) {
  return {operands[0].tag, arithmetic<action>(writer, operands).datum};
}

template <Relation relation, bool is_swapped = false, bool is_negated = false>
Number comparison(Writer& writer, Operands operands) {
  const auto [a, b] = promoted(writer, operands);
  return Number::boolean({relation, is_swapped ? b : a, is_swapped ? a : b, is_negated});
}

template <bool is_largest>
Number extreme(Writer& writer, Operands operands) {
  const auto [a, b] = promoted(writer, operands);
  return number_of(writer.select(is_largest ? Test{Less, b, a} : Test{Less, a, b}, a, b));
}

Number divide(Writer& writer, Operands operands) {
  const Datum dividend = writer.real_of(operands[0]);
  return Number::real(writer.apply(Divide, dividend, writer.real_of(operands[1])));
}

template <bool wants_remainder>
Number divide_words(Writer& writer, Datum a, Datum b) {
  const bool is_positive = b.is_constant() && b.bits > 0;
  if (is_positive && std::has_single_bit<uint64_t>(b.bits)) {
    return Number::integer(
        wants_remainder ? writer.apply(And, a, Datum::word(b.bits - 1))
                        : writer.apply(ShiftRight, a, Datum::word(std::countr_zero<uint64_t>(b.bits))));
  }
  writer.require({Equal, b, zero, true});
  if (!is_positive) {
    // The instruction may trap on the smallest int over -1.
    const Test would_trap{Equal, b, minus_one};
    a = writer.select(would_trap, writer.apply(Subtract, zero, a), a);
    b = writer.select(would_trap, one, b);
  }
  const Datum quotient = writer.apply(Divide, a, b);
  const Datum rest = writer.apply(Subtract, a, writer.apply(Multiply, quotient, b));
  // All ones where the quotient was rounded up.
  Datum excess = writer.apply(ShiftRight, is_positive ? rest : writer.apply(Xor, rest, b), highest_bit);
  if (!is_positive) excess = writer.select({Equal, rest, zero}, zero, excess);
  return Number::integer(wants_remainder ? writer.apply(Add, rest, writer.apply(And, excess, b))
                                         : writer.apply(Add, quotient, excess));
}

Number floor_divide(Writer& writer, Operands operands) {
  const auto [a, b] = promoted(writer, operands);
  if (!a.is_real) return divide_words<false>(writer, a, b);
  return Number::real(writer.apply(Floor, writer.apply(Divide, a, b)));
}

Number remainder(Writer& writer, Operands operands) {
  const auto [a, b] = promoted(writer, operands);
  return divide_words<true>(writer, a, b);
}

template <Action action>
Number shift(Writer& writer, Operands operands) {
  const auto [a, count] = promoted(writer, operands);
  const Datum excess =
      count.is_constant() ? Datum::word(count.bits & ~63) : writer.apply(And, count, Datum::word(~63));
  const Test fits{Equal, excess, zero};
  return Number::integer(action == ShiftLeft
                             ? writer.select(fits, writer.apply(action, a, count), zero)
                             : writer.apply(action, a, writer.select(fits, count, highest_bit)));
}

Number change_bits(Writer& writer, Datum real, Action action, int64_t mask) {
  return Number::real(writer.copy(writer.apply(action, writer.copy(real, false), Datum::word(mask)), true));
}

Number negate(Writer& writer, Operands operands) {
  const Datum a = writer.datum_of(operands[0]);
  return a.is_real ? change_bits(writer, a, Xor, INT64_MIN)
                   : Number::integer(writer.apply(Subtract, zero, a));
}

Number real_absolute(Writer& writer, Operands operands) {
  return change_bits(writer, writer.real_of(operands[0]), And, INT64_MAX);
}

Number absolute(Writer& writer, Operands operands) {
  if (has_real(operands)) return real_absolute(writer, operands);
  const Datum a = writer.datum_of(operands[0]);
  return Number::integer(writer.select({Less, a, zero}, writer.apply(Subtract, zero, a), a));
}

template <Action action>
Number real_function(Writer& writer, Operands operands) {
  return Number::real(writer.apply(action, writer.real_of(operands[0])));
}

template <Action rounding>
Number to_int(Writer& writer, Operands operands) {
  if (!has_real(operands)) return Number::integer(writer.datum_of(operands[0]));
  const Datum real = writer.apply(rounding, operands[0].datum);
  writer.require({LessEqual, Datum::real(-0x1p63), real});
  writer.require({Less, real, Datum::real(0x1p63)});
  return Number::integer(writer.apply(Truncate, real));
}

/// Gives the smallest int for all that does not fit, where the overload for any number fails.
Number float_to_int(Writer& writer, Datum real) {
  const Datum least = Datum::real(-0x1p63);
  const Datum bounded = writer.select({Less, real, Datum::real(0x1p63)}, real, least);
  return Number::integer(writer.apply(Truncate, writer.select({Less, least, bounded}, bounded, least)));
}

Number to_float(Writer& writer, Operands operands) { return Number::real(writer.real_of(operands[0])); }
Number to_bool(Writer& /*writer*/, Operands operands) { return Number::boolean(operands[0].truth()); }
Number invert(Writer& /*writer*/, Operands operands) {
  return Number::boolean(operands[0].truth().negated());
}

Number is_nan(Writer& writer, Operands operands) {
  const Datum real = writer.real_of(operands[0]);
  return Number::boolean({Equal, real, real, true});
}

Number range_item(Writer& writer, Operands operands) {
  const Datum index = operands[0].datum;
  const Datum step = operands[2].datum;
  return Number::integer(
      writer.apply(Add, operands[1].datum, step.is(1) ? index : writer.apply(Multiply, index, step)));
}

Number unit_range_length(Writer& writer, Operands operands) {
  const auto [start, stop] = promoted(writer, operands);
  const Datum distance = writer.apply(Subtract, stop, start);
  const Datum capped = writer.select({Less, distance, zero}, Datum::word(INT64_MAX), distance);
  return Number::integer(writer.select({Less, start, stop}, capped, zero));
}

struct Rule {
  std::string_view name;
  size_t operand_count;
  Number (*write)(Writer&, Operands);
  bool (*applies)(Operands) = nullptr;
};

constexpr Rule rules[] = {
    {"aten::add", 2, arithmetic<Add>},
    {"aten::sub", 2, arithmetic<Subtract>},
    {"aten::mul", 2, arithmetic<Multiply>},
    {"aten::div", 2, divide},
    {"aten::floordiv", 2, floor_divide},
    {"aten::remainder", 2, remainder, [](Operands operands) { return !has_real(operands); }},
    {"prim::min", 2, extreme<false>},
    {"prim::max", 2, extreme<true>},
    {"aten::neg", 1, negate},
    {"prim::abs", 1, absolute},

    {"aten::lt", 2, comparison<Less>},
    {"aten::le", 2, comparison<LessEqual>},
    {"aten::gt", 2, comparison<Less, true>},
    {"aten::ge", 2, comparison<LessEqual, true>},
    {"aten::eq", 2, comparison<Equal>},
    {"aten::ne", 2, comparison<Equal, false, true>},

    {"aten::__and__", 2, bitwise<And>},
    {"aten::__or__", 2, bitwise<Or>},
    {"aten::__xor__", 2, bitwise<Xor>},
    {"aten::__not__", 1, invert},
    {"aten::__lshift__", 2, shift<ShiftLeft>},
    {"aten::__rshift__", 2, shift<ShiftRight>},

    {"aten::Int", 1, to_int<Move>},
    {"aten::Float", 1, to_float},
    {"aten::Bool", 1, to_bool},
    {"aten::floor", 1, to_int<Floor>},
    {"aten::ceil", 1, to_int<Ceil>},
    {"aten::round", 1, real_function<Round>},
    {"aten::sqrt", 1, real_function<Sqrt>},
    {"aten::fabs", 1, real_absolute},
    {"aten::isnan", 1, is_nan},

    {"aten::__derive_index", 3, range_item},
    {"aten::__range_length", 3, unit_range_length, [](Operands operands) { return operands[2].datum.is(1); }},
};

bool fits(const Number& number, const Parameter& parameter) {
  switch (parameter.type->kind) {
    case TypeKind::Bool: return number.tag == Value::Tag::Bool;
    case TypeKind::Int: return number.tag == Value::Tag::Int;
    case TypeKind::Float: return number.tag == Value::Tag::Float;
    default: return parameter.type->is(TypeKind::Scalar);
  }
}

const Rule* find_rule(const Operator& op, Operands operands) {
  if (op.role != Role::Pure || !std::ranges::equal(operands, op.schema.parameters, fits)) return nullptr;
  const Rule* rule = std::ranges::find(rules, op.schema.name, &Rule::name);
  if (rule == std::end(rules) || rule->operand_count != operands.size()) return nullptr;
  return rule->applies == nullptr || rule->applies(operands) ? rule : nullptr;
}

}  // namespace

bool can_write(const Operator& op, Operands operands) { return find_rule(op, operands) != nullptr; }

Number write_operator(Writer& writer, const Operator& op, Operands operands) {
  if (op.schema.name == "aten::Int" && op.schema.parameters[0].type->is(TypeKind::Float))
    return float_to_int(writer, operands[0].datum);
  return find_rule(op, operands)->write(writer, operands);
}

std::optional<bool> result_for_nones(const Operator& op) {
  if (op.schema.name == "aten::__is__") return true;
  return op.schema.name == "aten::__isnot__" ? std::optional(false) : std::nullopt;
}

}  // namespace rushlight::core::scalar
