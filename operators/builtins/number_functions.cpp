// Python's `math` module.

#include <cmath>
#include <numbers>
#include <numeric>

#include "operators/builtins/numbers.h"
#include "operators/families.h"
#include "runtime/support/log_gamma.h"

namespace rushlight::core {
namespace {

template <double (*function)(double)>
Value real_function(const Args& args) {
  return function(args[0].real());
}

template <double (*round)(double)>
Value rounded_to_int(const Args& args) {
  if (!args[0].is(Value::Tag::Float)) return args[0].integer();
  return truncate_to_int(round(args[0].real()));
}

double to_degrees(double radians) { return radians * (180 / std::numbers::pi); }
double to_radians(double degrees) { return degrees * (std::numbers::pi / 180); }

Value factorial(const Args& args) {
  const int64_t count = args[0].integer();
  if (count < 0 || count > 20) fail("the factorial of {} is no 64-bit int; it needs 0 to 20", count);
  int64_t product = 1;
  for (int64_t factor = 2; factor <= count; ++factor) product *= factor;
  return product;
}

Value split_fraction(const Args& args) {
  double whole = 0;
  const double fraction = std::modf(args[0].real(), &whole);
  return make_tuple_value({fraction, whole});
}

Value split_exponent(const Args& args) {
  int exponent = 0;
  const double mantissa = std::frexp(args[0].real(), &exponent);
  return make_tuple_value({mantissa, exponent});
}

}  // namespace

// Macros, because a schema must be a literal.
#define DECLARE_FUNCTION(name, result, run)                       \
  declarations.add(name "(int a) -> " result, Role::Pure, run);   \
  declarations.add(name "(float a) -> " result, Role::Pure, run); \
  declarations.add(name "(Scalar a) -> Scalar", Role::Pure, run)
#define DECLARE_REAL_FUNCTION(name, function) DECLARE_FUNCTION(name, "float", real_function<function>)

void declare_number_functions(Declarations& declarations) {
  DECLARE_FUNCTION("floor", "int", rounded_to_int<std::floor>);
  DECLARE_FUNCTION("ceil", "int", rounded_to_int<std::ceil>);
  DECLARE_REAL_FUNCTION("round", std::nearbyint);
  DECLARE_REAL_FUNCTION("fabs", std::fabs);
  DECLARE_REAL_FUNCTION("sqrt", std::sqrt);
  DECLARE_REAL_FUNCTION("exp", std::exp);
  DECLARE_REAL_FUNCTION("expm1", std::expm1);
  DECLARE_REAL_FUNCTION("log", std::log);
  DECLARE_REAL_FUNCTION("log1p", std::log1p);
  DECLARE_REAL_FUNCTION("log10", std::log10);
  DECLARE_REAL_FUNCTION("sin", std::sin);
  DECLARE_REAL_FUNCTION("cos", std::cos);
  DECLARE_REAL_FUNCTION("tan", std::tan);
  DECLARE_REAL_FUNCTION("asin", std::asin);
  DECLARE_REAL_FUNCTION("acos", std::acos);
  DECLARE_REAL_FUNCTION("atan", std::atan);
  DECLARE_REAL_FUNCTION("sinh", std::sinh);
  DECLARE_REAL_FUNCTION("cosh", std::cosh);
  DECLARE_REAL_FUNCTION("tanh", std::tanh);
  DECLARE_REAL_FUNCTION("asinh", std::asinh);
  DECLARE_REAL_FUNCTION("acosh", std::acosh);
  DECLARE_REAL_FUNCTION("atanh", std::atanh);
  DECLARE_REAL_FUNCTION("erf", std::erf);
  DECLARE_REAL_FUNCTION("erfc", std::erfc);
  DECLARE_REAL_FUNCTION("gamma", std::tgamma);
  DECLARE_REAL_FUNCTION("lgamma", log_gamma);
  DECLARE_REAL_FUNCTION("degrees", to_degrees);
  DECLARE_REAL_FUNCTION("radians", to_radians);

  declarations.add("isnan(float a) -> bool", Role::Pure,
                   [](const Args& args) -> Value { return std::isnan(args[0].real()); });
  declarations.add("isinf(float a) -> bool", Role::Pure,
                   [](const Args& args) -> Value { return std::isinf(args[0].real()); });
  declarations.add("isfinite(float a) -> bool", Role::Pure,
                   [](const Args& args) -> Value { return std::isfinite(args[0].real()); });
  declarations.add("factorial(int a) -> int", Role::Pure, factorial);
  declarations.add("gcd(int a, int b) -> int", Role::Pure, [](const Args& args) -> Value {
    return std::gcd(magnitude_of(args[0].integer()), magnitude_of(args[1].integer()));
  });
  declarations.add("modf(float a) -> (float, float)", Role::Pure, split_fraction);
  declarations.add("frexp(float a) -> (float, int)", Role::Pure, split_exponent);
  declarations.add("ldexp(float x, int i) -> float", Role::Pure,
                   [](const Args& args) -> Value { return std::scalbln(args[0].real(), args[1].integer()); });
}

}  // namespace rushlight::core
