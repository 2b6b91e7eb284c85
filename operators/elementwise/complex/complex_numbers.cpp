// Python's complex numbers, and its `cmath` module.

#include <complex>
#include <functional>

#include "operators/builtins/conversions.h"
#include "operators/families.h"

namespace rushlight::core {
namespace {

using Number = std::complex<double>;

/// Takes a tensor of one element too.
Number number_in(const Value& value) {
  const auto [real, imag] = (value.is_tensor() ? item_of(value.tensor()) : value).complex();
  return {real, imag};
}

Value value_of(Number number) { return ComplexNumber{number.real(), number.imag()}; }
Value value_of(double real) { return real; }
Value value_of(bool flag) { return flag; }

template <auto function>
Value unary(const Args& args) {
  return value_of(function(number_in(args[0])));
}

template <auto function>
Value binary(const Args& args) {
  return value_of(function(number_in(args[0]), number_in(args[1])));
}

// Part by part, since multiplying by i would turn an infinity into NaN.
Number combined(Number real, Number imag) { return {real.real() - imag.imag(), real.imag() + imag.real()}; }
Number power(Number base, Number exponent) { return exponent == 0.0 ? 1 : std::pow(base, exponent); }
Number from_polar(Number size, Number angle) {
  return {size.real() * std::cos(angle.real()), size.real() * std::sin(angle.real())};
}
bool is_nan(Number z) { return std::isnan(z.real()) || std::isnan(z.imag()); }
bool is_infinite(Number z) { return std::isinf(z.real()) || std::isinf(z.imag()); }
bool is_finite(Number z) { return !is_nan(z) && !is_infinite(z); }

}  // namespace

// Macros, because a schema must be a literal.
#define DECLARE_BINARY(name, result, function)                                             \
  declarations.add(name "(complex a, Scalar b) -> " result, Role::Pure, binary<function>); \
  declarations.add(name "(Scalar a, complex b) -> " result, Role::Pure, binary<function>)
#define DECLARE_UNARY(name, result, function) \
  declarations.add(name "(complex a) -> " result, Role::Pure, unary<[](Number z) { return function(z); }>)
#define DECLARE_FUNCTION(name) DECLARE_UNARY(#name, "complex", std::name)

void declare_complex_numbers(Declarations& declarations) {
  declarations.add("Complex(Scalar x, Scalar y=0) -> complex", Role::Pure, binary<combined>);
  for (const char* schema :
       {"Complex(Tensor x, Tensor y) -> complex", "Complex(Tensor x, Scalar y=0) -> complex",
        "Complex(Scalar x, Tensor y) -> complex"}) {
    declarations.add(schema, Role::ReadsData, binary<combined>);
  }
  declarations.add("polar(Scalar a, Scalar b) -> complex", Role::Pure, binary<from_polar>);

  DECLARE_BINARY("add", "complex", std::plus<>{});
  DECLARE_BINARY("sub", "complex", std::minus<>{});
  DECLARE_BINARY("mul", "complex", std::multiplies<>{});
  DECLARE_BINARY("div", "complex", std::divides<>{});
  DECLARE_BINARY("pow", "complex", power);
  DECLARE_BINARY("eq", "bool", std::equal_to<>{});
  DECLARE_BINARY("ne", "bool", std::not_equal_to<>{});

  DECLARE_UNARY("neg", "complex", -);
  DECLARE_UNARY("prim::abs", "float", std::abs);
  DECLARE_UNARY("angle", "float", std::arg);
  DECLARE_UNARY("isnan", "bool", is_nan);
  DECLARE_UNARY("isinf", "bool", is_infinite);
  DECLARE_UNARY("isfinite", "bool", is_finite);
  DECLARE_FUNCTION(sqrt);
  DECLARE_FUNCTION(exp);
  DECLARE_FUNCTION(log);
  DECLARE_FUNCTION(log10);
  DECLARE_FUNCTION(sin);
  DECLARE_FUNCTION(cos);
  DECLARE_FUNCTION(tan);
  DECLARE_FUNCTION(asin);
  DECLARE_FUNCTION(acos);
  DECLARE_FUNCTION(atan);
  DECLARE_FUNCTION(sinh);
  DECLARE_FUNCTION(cosh);
  DECLARE_FUNCTION(tanh);
  DECLARE_FUNCTION(asinh);
  DECLARE_FUNCTION(acosh);
  DECLARE_FUNCTION(atanh);
}

}  // namespace rushlight::core
