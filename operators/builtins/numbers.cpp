// Arithmetic, comparison and logic on bools, ints and floats.

#include "operators/builtins/numbers.h"

#include <cmath>
#include <functional>

#include "operators/families.h"

namespace rushlight::core {
namespace {

bool is_float(const Value& number) { return number.is(Value::Tag::Float); }
bool either_is_float(const Args& args) { return is_float(args[0]) || is_float(args[1]); }

template <auto on_ints, auto on_floats = on_ints>
Value binary(const Args& args) {
  if (either_is_float(args)) return on_floats(args[0].real(), args[1].real());
  return on_ints(args[0].integer(), args[1].integer());
}

template <auto function>
Value on_reals(const Args& args) {
  return function(args[0].real(), args[1].real());
}

template <auto function>
Value on_integers(const Args& args) {
  return function(args[0].integer(), args[1].integer());
}

template <auto function>
Value on_booleans(const Args& args) {
  return function(args[0].boolean(), args[1].boolean());
}

int64_t int_difference(int64_t a, int64_t b) { return wrapping_sub(a, b); }

int64_t floor_quotient(int64_t a, int64_t b) {
  if (b == 0) fail("ZeroDivisionError: the integer {} is divided by zero", a);
  return floor_div(a, b);
}

int64_t floor_remainder(int64_t a, int64_t b) {
  return wrapping_sub(a, wrapping_mul(floor_quotient(a, b), b));
}

double real_quotient(double a, double b) { return std::floor(a / b); }
double real_remainder(double a, double b) { return std::fmod(b + std::fmod(a, b), b); }

Value quotient_and_remainder(const Args& args) {
  if (!either_is_float(args)) {
    return make_tuple_value({on_integers<floor_quotient>(args), on_integers<floor_remainder>(args)});
  }
  const double a = args[0].real();
  const double b = args[1].real();
  if (b == 0) fail("ZeroDivisionError: divmod of {} by zero", a);
  double rest = std::fmod(a, b);
  if (rest != 0 && (rest < 0) != (b < 0)) rest += b;
  return make_tuple_value({(a - rest) / b, rest});
}

int64_t shift_left(int64_t a, int64_t count) {
  return count < 0 || count > 63 ? 0 : static_cast<int64_t>(static_cast<uint64_t>(a) << count);
}
int64_t shift_right(int64_t a, int64_t count) { return a >> (count < 0 || count > 63 ? 63 : count); }

double power(double base, double exponent) {
  if (base == 0 && exponent < 0) fail("ZeroDivisionError: zero is raised to the negative power {}", exponent);
  return std::pow(base, exponent);
}

Value negate(const Args& args) {
  return is_float(args[0]) ? Value(-args[0].real()) : Value(wrapping_sub(0, args[0].integer()));
}

Value absolute(const Args& args) {
  return is_float(args[0]) ? Value(std::fabs(args[0].real())) : Value(magnitude_of(args[0].integer()));
}

constexpr auto smaller = [](auto a, auto b) { return a < b ? a : b; };
constexpr auto larger = [](auto a, auto b) { return a > b ? a : b; };
constexpr auto truncated_remainder = [](double a, double b) { return std::fmod(a, b); };
constexpr auto logarithm = [](double a, double base) { return std::log(a) / std::log(base); };
constexpr auto angle = [](double y, double x) { return std::atan2(y, x); };
constexpr auto with_sign = [](double a, double sign) { return std::copysign(a, sign); };

}  // namespace

int64_t truncate_to_int(double real) {
  if (!(real >= -0x1p63 && real < 0x1p63)) fail("the float {} cannot be converted to an int", real);
  return static_cast<int64_t>(real);
}

// Macros, because a schema must be a literal. Scalar comes last, since it would take ints and floats too.
#define DECLARE_PAIRS(add, name, of_ints, of_floats, run)                     \
  declarations.add(name "(int a, int b) -> " of_ints, Role::Pure, run);       \
  declarations.add(name "(float a, float b) -> " of_floats, Role::Pure, run); \
  declarations.add(name "(int a, float b) -> " of_floats, Role::Pure, run);   \
  declarations.add(name "(float a, int b) -> " of_floats, Role::Pure, run)
#define DECLARE_BINARY(add, name, of_ints, of_floats, of_scalars, run) \
  DECLARE_PAIRS(add, name, of_ints, of_floats, run);                   \
  declarations.add(name "(Scalar a, Scalar b) -> " of_scalars, Role::Pure, run)
#define DECLARE_ARITHMETIC(name, ...) \
  DECLARE_BINARY(add_infallible, name, "int", "float", "Scalar", (binary<__VA_ARGS__>))
#define DECLARE_DIVISION(name, ...) DECLARE_BINARY(add, name, "int", "float", "Scalar", (binary<__VA_ARGS__>))
#define DECLARE_REAL(name, function) DECLARE_BINARY(add, name, "float", "float", "float", on_reals<function>)
#define DECLARE_COMPARISON(name, function) \
  DECLARE_BINARY(add_infallible, name, "bool", "bool", "bool", binary<function>)
#define DECLARE_UNARY(name, run)                                \
  declarations.add(name "(int a) -> int", Role::Pure, run);     \
  declarations.add(name "(float a) -> float", Role::Pure, run); \
  declarations.add(name "(Scalar a) -> Scalar", Role::Pure, run)

void declare_numbers(Declarations& declarations) {
  DECLARE_ARITHMETIC("add", sum_of);
  DECLARE_ARITHMETIC("sub", int_difference, std::minus<>{});
  DECLARE_ARITHMETIC("mul", product_of);
  DECLARE_DIVISION("floordiv", floor_quotient, real_quotient);
  DECLARE_DIVISION("remainder", floor_remainder, real_remainder);
  DECLARE_ARITHMETIC("prim::min", smaller);
  DECLARE_ARITHMETIC("prim::max", larger);
  DECLARE_PAIRS(add, "divmod", "(int, int)", "(float, float)", quotient_and_remainder);

  DECLARE_REAL("div", std::divides<>{});
  DECLARE_REAL("pow", power);
  DECLARE_REAL("fmod", truncated_remainder);
  DECLARE_REAL("log", logarithm);
  DECLARE_REAL("atan2", angle);
  DECLARE_REAL("copysign", with_sign);

  DECLARE_UNARY("neg", negate);
  DECLARE_UNARY("prim::abs", absolute);

  declarations.add("eq(bool a, bool b) -> bool", Role::Pure, on_booleans<std::equal_to<>{}>);
  declarations.add("ne(bool a, bool b) -> bool", Role::Pure, on_booleans<std::not_equal_to<>{}>);
  DECLARE_COMPARISON("eq", std::equal_to<>{});
  DECLARE_COMPARISON("ne", std::not_equal_to<>{});
  DECLARE_COMPARISON("lt", std::less<>{});
  DECLARE_COMPARISON("le", std::less_equal<>{});
  DECLARE_COMPARISON("gt", std::greater<>{});
  DECLARE_COMPARISON("ge", std::greater_equal<>{});

  declarations.add("__and__(bool a, bool b) -> bool", Role::Pure, on_booleans<std::logical_and<>{}>);
  declarations.add("__or__(bool a, bool b) -> bool", Role::Pure, on_booleans<std::logical_or<>{}>);
  declarations.add("__xor__(bool a, bool b) -> bool", Role::Pure, on_booleans<std::not_equal_to<>{}>);
  declarations.add("__and__(int a, int b) -> int", Role::Pure, on_integers<std::bit_and<>{}>);
  declarations.add("__or__(int a, int b) -> int", Role::Pure, on_integers<std::bit_or<>{}>);
  declarations.add("__xor__(int a, int b) -> int", Role::Pure, on_integers<std::bit_xor<>{}>);
  declarations.add("__lshift__(int a, int b) -> int", Role::Pure, on_integers<shift_left>);
  declarations.add("__rshift__(int a, int b) -> int", Role::Pure, on_integers<shift_right>);
  declarations.add("__round_to_zero_floordiv(int a, int b) -> int", Role::Pure,
                   [](const Args& args) -> Value {
                     const int64_t a = args[0].integer();
                     const int64_t b = args[1].integer();
                     return b == 0 || b == -1 ? floor_quotient(a, b) : a / b;
                   });
}

}  // namespace rushlight::core
