
#include <limits>
#include <numbers>

#include "operators/elementwise/complex/math.h"
#include "operators/elementwise/elementwise.h"
#include "operators/families.h"
#include "runtime/kernel/math.h"

namespace rushlight::core {
namespace {

using enum Promotion;
namespace cm = complex_math;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr bool gives_real = true;
constexpr std::string_view zero_divisor = "integer division by zero";
constexpr std::string_view bad_bound = "a bound is outside the range of the tensor's dtype";

bool is_float(Expr x) { return is_floating(x.type()); }

template <Expr (*function)(Expr)>
Expr of_one(Operands x) {
  return function(x[0]);
}

template <Expr (*function)(Expr, Expr)>
Expr of_two(Operands x) {
  return function(x[0], x[1]);
}

template <Expr (*function)(int, Expr), int order>
Expr of_order(Operands x) {
  return function(order, x[0]);
}

template <ComplexExpr (*function)(ComplexExpr)>
constexpr ComplexForm complex_form{[](ComplexOperands z) { return function(z[0]); }};

template <Expr (*function)(ComplexExpr)>
constexpr ComplexForm real_form{[](ComplexOperands z) { return ComplexExpr{function(z[0])}; }, gives_real};

template <ScalarOp op>
Expr instruction(Operands x) {
  return apply(op, x[0], x.size() > 1 ? x[1] : Expr{});
}

template <ScalarOp op>
Expr rounding(Operands x) {
  return is_float(x[0]) ? apply(op, x[0]) : x[0];
}

Expr power_of_any(Expr x, Expr y) { return is_float(x) ? pow(x, y) : apply(ScalarOp::Pow, x, y); }
Expr clamp(Expr x, double low, double high) { return minimum(maximum(x, x.like(low)), x.like(high)); }
Expr clamp_between(Operands x) { return minimum(maximum(x[0], x[1]), x[2]); }
Expr is_infinite(Expr x) {
  return is_float(x) ? equal(abs(x), infinity) : x.builder().constant(DType::Bool, 0);
}

Expr has_nan(ComplexExpr z) { return is_nan(z.re) | is_nan(z.im); }
Expr has_infinity(ComplexExpr z) { return is_infinite(z.re) | is_infinite(z.im); }
Expr is_finite(ComplexExpr z) { return !(has_nan(z) | has_infinity(z)); }
Expr real_part(ComplexExpr z) { return z.re; }
Expr imag_part(ComplexExpr z) { return z.im; }

Expr truncated_remainder(Expr a, Expr b) {
  if (is_float(a)) return fmod(a, b);
  fail_where(equal(b, 0));
  return apply(ScalarOp::Remainder, a, b);
}

Expr truncated_quotient(Expr a, Expr b) {
  if (is_float(a)) return apply(ScalarOp::Trunc, a / b);
  fail_where(equal(b, 0));
  return a / b;
}

/// Where truncating and flooring division disagree.
Expr signs_differ(Expr remainder, Expr b) { return not_equal(remainder, 0) & ((remainder < 0) ^ (b < 0)); }

Expr floored_remainder(Expr a, Expr b) {
  const Expr rest = truncated_remainder(a, b);
  return select(signs_differ(rest, b), rest + b, rest);
}

Expr floored_quotient(Expr a, Expr b) {
  const Expr rest = truncated_remainder(a, b);
  // floor(a / b) would be wrong where the division rounds up to a whole number.
  const Expr truncated = (a - rest) / b;
  const Expr quotient = select(signs_differ(rest, b), truncated - 1, truncated);
  if (!is_float(a)) return quotient;
  const Expr whole = select(equal(quotient, 0), copysign(a.like(0), a / b), apply(ScalarOp::Round, quotient));
  return select(equal(b, 0), a / b, whole);
}

Expr sign(Expr x) { return cast(x > 0, x.type()) - cast(x < 0, x.type()); }
Expr signbit(Expr x) { return (is_float(x) ? bitcast(x) : x) < 0; }
Expr angle(Expr x) { return select(is_nan(x), x, select(x < 0, x.like(std::numbers::pi), x.like(0))); }
Expr softplus(Expr x) { return log1p(exp(x)); }

Expr lerp(Operands x) {
  // Each end is exact when the weight is near it.
  const Expr near_start = abs(x[2]) < 0.5;
  return fma(select(near_start, x[2], x[2] - 1), x[1] - x[0], select(near_start, x[0], x[1]));
}

Expr gelu_tanh(Expr x) {
  constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * 0.5 * (tanh((x + x * x * x * 0.044715) * slope) + 1);
}

Expr logaddexp(Expr a, Expr b) {
  return select(equal(a, b) & is_infinite(a), a, maximum(a, b) + softplus(-abs(a - b)));
}

Expr logaddexp2(Expr a, Expr b) {
  const Expr excess = softplus(abs(a - b) * -std::numbers::ln2) * std::numbers::log2e;
  return select(equal(a, b) & is_infinite(a), a, maximum(a, b) + excess);
}

template <Expr (*logarithm)(Expr)>
Expr times_logarithm(Operands x) {
  return select(equal(x[0], 0) & !is_nan(x[1]), x[0].like(0), x[0] * logarithm(x[1]));
}

Expr entropy(Expr x) { return select(x < 0, x.like(-infinity), select(equal(x, 0), x.like(0), -x * log(x))); }

Expr spherical_j0(Expr x) {
  return select(is_infinite(x), x.like(0), select(equal(x, 0), x.like(1), sin(x) / x));
}

/// Adjacent floats have adjacent bit patterns.
Expr next_float(Expr from, Expr toward) {
  const Expr bits = bitcast(from);
  const Expr moved = bitcast(select((from < toward) ^ (from < 0), bits + 1, bits - 1));
  const Expr next = select(equal(from, 0), copysign(bitcast(bits.like(1)), toward), moved);
  return select(is_nan(from) | is_nan(toward), from + toward, select(equal(from, toward), toward, next));
}

struct Pointwise {
  std::string_view names;
  std::string_view parameters;
  Elementwise function;
};

constexpr std::string_view one = "Tensor self";
constexpr std::string_view two = "Either self, Either other";
constexpr std::string_view two_tensors = "Tensor self, Tensor other";
constexpr std::string_view scaled = "Either self, Either other, Scalar alpha=1";
constexpr std::string_view three = "Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1";

// clang-format off
const Pointwise table[] = {
    {"add", scaled, {"vva", Any, [](Operands x) { return fma(x[1], x[2], x[0]); },
                      {[](ComplexOperands z) { return z[0] + cm::scaled(z[1], z[2]); }}}},
    {"sub subtract", scaled, {"vva", Numbers, [](Operands x) { return fma(x[1], -x[2], x[0]); },
                      {[](ComplexOperands z) { return z[0] - cm::scaled(z[1], z[2]); }}}},
    {"rsub", scaled, {"vva", Numbers, [](Operands x) { return fma(x[0], -x[2], x[1]); },
                      {[](ComplexOperands z) { return z[1] - cm::scaled(z[0], z[2]); }}}},
    {"mul multiply", two, {"vs", Any, instruction<ScalarOp::Multiply>, {[](ComplexOperands z) { return z[0] * z[1]; }}}},
    {"div divide true_divide", two, {"vs", ToFloat, instruction<ScalarOp::Divide>,
                      {[](ComplexOperands z) { return z[0] / z[1]; }}}},
    {"floor_divide", two, {"vs", Any, of_two<floored_quotient>, {}, zero_divisor}},
    {"rl::trunc_divide", two, {"vs", Any, of_two<truncated_quotient>, {}, zero_divisor}},
    {"remainder", two, {"vv", Any, of_two<floored_remainder>, {}, zero_divisor}},
    {"fmod", two, {"vv", Any, of_two<truncated_remainder>, {}, zero_divisor}},
    {"rl::power", two, {"vv", Any, of_two<power_of_any>, {[](ComplexOperands z) { return cm::pow(z[0], z[1]); }}}},
    {"rl::cube", one, {"v", Any, [](Operands x) { return x[0] * x[0] * x[0]; },
                      {[](ComplexOperands z) { return z[0] * z[0] * z[0]; }}}},
    {"rl::fused_multiply_add", "Tensor self, Tensor factor, Tensor addend", {"vvv", Floats, [](Operands x) { return fma(x[0], x[1], x[2]); }}},
    {"addcmul", three, {"vvvc", Any, [](Operands x) { return x[0] + x[1] * x[3] * x[2]; },
                      {[](ComplexOperands z) { return z[0] + cm::scaled(z[1], z[3]) * z[2]; }}}},
    {"addcdiv", three, {"vvvc", Floats, [](Operands x) { return x[0] + x[1] * x[3] / x[2]; },
                      {[](ComplexOperands z) { return z[0] + cm::scaled(z[1], z[3]) / z[2]; }}}},
    {"lerp", "Tensor self, Tensor end, Either weight", {"vvs", Floats, lerp,
                      {[](ComplexOperands z) { return z[0] + z[2] * (z[1] - z[0]); }}}},
    {"neg negative", one, {"v", Numbers, [](Operands x) { return -x[0]; }, {[](ComplexOperands z) { return -z[0]; }}}},
    {"abs absolute", one, {"v", Numbers, of_one<abs>, real_form<cm::abs>}},
    {"sign", one, {"v", Any, of_one<sign>}},
    {"sgn", one, {"v", Any, of_one<sign>, complex_form<cm::sgn>}},
    {"copysign", two, {"vv", ToFloat, of_two<copysign>}},
    {"reciprocal", one, {"v", ToFloat, [](Operands x) { return 1 / x[0]; }, complex_form<cm::reciprocal>}},
    {"floor", one, {"v", Numbers, rounding<ScalarOp::Floor>}},
    {"ceil", one, {"v", Numbers, rounding<ScalarOp::Ceil>}},
    {"trunc fix", one, {"v", Numbers, rounding<ScalarOp::Trunc>}},
    {"round", one, {"v", Numbers, rounding<ScalarOp::Round>}},
    {"frac", one, {"v", Floats, [](Operands x) { return x[0] - apply(ScalarOp::Trunc, x[0]); }}},
    {"rl::next_float", two_tensors, {"vv", Floats, of_two<next_float>}},
    {"rl::unit_step", two_tensors, {"vv", Any, [](Operands x) { return select(equal(x[0], 0), x[1], cast(x[0] > 0, x[0].type())); }}},

    {"angle", one, {"v", ToFloat, of_one<angle>, real_form<cm::angle>}},
    {"rl::real_part", one, {"v", ToComplex, nullptr, real_form<real_part>}},
    {"rl::imag_part", one, {"v", ToComplex, nullptr, real_form<imag_part>}},
    {"rl::conjugate", one, {"v", ToComplex, nullptr, complex_form<cm::conj>}},
    {"rl::from_parts", two_tensors, {"vv", ToComplex, nullptr, {[](ComplexOperands z) { return ComplexExpr{z[0].re, z[1].re}; }}}},
    {"rl::from_polar", two_tensors, {"vv", ToComplex, nullptr, {[](ComplexOperands z) { return cm::polar(z[0].re, z[1].re); }}}},

    {"maximum", two_tensors, {"vv", Any, of_two<maximum>}},
    {"minimum", two_tensors, {"vv", Any, of_two<minimum>}},
    {"clamp_min", "Tensor self, Either min", {"vl", Any, of_two<maximum>, {}, bad_bound}},
    {"clamp_max", "Tensor self, Either max", {"vu", Any, of_two<minimum>, {}, bad_bound}},
    {"rl::clamp_between", "Tensor self, Tensor min, Tensor max", {"vvv", Any, clamp_between}},
    {"rl::clamp_between", "Tensor self, Scalar min, Scalar max", {"vlu", Any, clamp_between, {}, bad_bound}},
    {"fmax", two_tensors, {"vv", Any, [](Operands x) { return select(is_nan(x[1]), x[0], apply(ScalarOp::Max, x[0], x[1])); }}},
    {"fmin", two_tensors, {"vv", Any, [](Operands x) { return select(is_nan(x[1]), x[0], apply(ScalarOp::Min, x[0], x[1])); }}},
    {"where", "Tensor condition, Either self, Either other", {"mvv", Any, [](Operands x) { return select(x[0], x[1], x[2]); },
                      {[](ComplexOperands z) { return cm::select(z[0].re, z[1], z[2]); }}}},
    {"rl::replace_where", "Tensor self, Tensor mask, Either value", {"vmc", Any, [](Operands x) { return select(x[1], x[2], x[0]); },
                      {[](ComplexOperands z) { return cm::select(z[1].re, z[2], z[0]); }}}},

    {"eq", two, {"vv", Predicate, [](Operands x) { return equal(x[0], x[1]); },
                      {[](ComplexOperands z) { return ComplexExpr{cm::equal(z[0], z[1])}; }}}},
    {"ne not_equal", two, {"vv", Predicate, [](Operands x) { return not_equal(x[0], x[1]); },
                      {[](ComplexOperands z) { return ComplexExpr{!cm::equal(z[0], z[1])}; }}}},
    {"lt less", two, {"vv", Predicate, [](Operands x) { return x[0] < x[1]; }}},
    {"le less_equal", two, {"vv", Predicate, [](Operands x) { return x[0] <= x[1]; }}},
    {"gt greater", two, {"vv", Predicate, [](Operands x) { return x[0] > x[1]; }}},
    {"ge greater_equal", two, {"vv", Predicate, [](Operands x) { return x[0] >= x[1]; }}},
    {"isnan", one, {"v", Predicate, of_one<is_nan>, real_form<has_nan>}},
    {"isinf", one, {"v", Predicate, of_one<is_infinite>, real_form<has_infinity>}},
    {"isfinite", one, {"v", Predicate, [](Operands x) { return !(is_nan(x[0]) | is_infinite(x[0])); },
                      real_form<is_finite>}},
    {"signbit", one, {"v", Predicate, of_one<signbit>}},
    {"logical_and", two_tensors, {"vv", Logical, instruction<ScalarOp::And>}},
    {"logical_or", two_tensors, {"vv", Logical, instruction<ScalarOp::Or>}},
    {"logical_xor", two_tensors, {"vv", Logical, instruction<ScalarOp::Xor>}},
    {"logical_not", one, {"v", Logical, [](Operands x) { return !x[0]; }}},
    {"bitwise_and __and__", two, {"vv", Integers, instruction<ScalarOp::And>}},
    {"bitwise_or __or__", two, {"vv", Integers, instruction<ScalarOp::Or>}},
    {"bitwise_xor __xor__", two, {"vv", Integers, instruction<ScalarOp::Xor>}},
    {"bitwise_left_shift __lshift__", two, {"vv", Integers, instruction<ScalarOp::ShiftLeft>}},
    {"bitwise_right_shift __rshift__", two, {"vv", Integers, instruction<ScalarOp::ShiftRightSigned>}},

    {"sqrt", one, {"v", ToFloat, of_one<sqrt>, complex_form<cm::sqrt>}},
    {"rsqrt", one, {"v", ToFloat, [](Operands x) { return 1 / sqrt(x[0]); }, complex_form<cm::rsqrt>}},
    {"exp", one, {"v", ToFloat, of_one<exp>, complex_form<cm::exp>}},
    {"exp2 special_exp2", one, {"v", ToFloat, of_one<exp2>, complex_form<cm::exp2>}},
    {"expm1 special_expm1", one, {"v", ToFloat, of_one<expm1>, complex_form<cm::expm1>}},
    {"log", one, {"v", ToFloat, of_one<log>, complex_form<cm::log>}},
    {"log1p special_log1p", one, {"v", ToFloat, of_one<log1p>, complex_form<cm::log1p>}},
    {"log2", one, {"v", ToFloat, of_one<log2>, complex_form<cm::log2>}},
    {"log10", one, {"v", ToFloat, of_one<log10>, complex_form<cm::log10>}},
    {"logaddexp", two_tensors, {"vv", Floats, of_two<logaddexp>}},
    {"logaddexp2", two_tensors, {"vv", Floats, of_two<logaddexp2>}},
    {"xlogy special_xlogy", two, {"vv", ToFloat, times_logarithm<log>}},
    {"special_xlog1py", two, {"vv", ToFloat, times_logarithm<log1p>}},
    {"special_entr", one, {"v", ToFloat, of_one<entropy>}},
    {"sin", one, {"v", ToFloat, of_one<sin>, complex_form<cm::sin>}},
    {"cos", one, {"v", ToFloat, of_one<cos>, complex_form<cm::cos>}},
    {"tan", one, {"v", ToFloat, of_one<tan>, complex_form<cm::tan>}},
    {"asin arcsin", one, {"v", ToFloat, of_one<asin>, complex_form<cm::asin>}},
    {"acos arccos", one, {"v", ToFloat, of_one<acos>, complex_form<cm::acos>}},
    {"atan arctan", one, {"v", ToFloat, of_one<atan>, complex_form<cm::atan>}},
    {"atan2 arctan2", two_tensors, {"vv", ToFloat, of_two<atan2>}},
    {"hypot", two_tensors, {"vv", Floats, of_two<hypot>}},
    {"sinh", one, {"v", ToFloat, of_one<sinh>, complex_form<cm::sinh>}},
    {"cosh", one, {"v", ToFloat, of_one<cosh>, complex_form<cm::cosh>}},
    {"tanh", one, {"v", ToFloat, of_one<tanh>, complex_form<cm::tanh>}},
    {"asinh arcsinh", one, {"v", ToFloat, of_one<asinh>, complex_form<cm::asinh>}},
    {"acosh arccosh", one, {"v", ToFloat, of_one<acosh>, complex_form<cm::acosh>}},
    {"atanh arctanh", one, {"v", ToFloat, of_one<atanh>, complex_form<cm::atanh>}},
    {"erf special_erf", one, {"v", ToFloat, of_one<erf>}},
    {"erfc special_erfc", one, {"v", ToFloat, of_one<erfc>}},
    {"special_ndtr", one, {"v", ToFloat, [](Operands x) { return erfc(x[0] * (-std::numbers::sqrt2 / 2)) * 0.5; }}},
    {"special_erfcx", one, {"v", ToFloat, of_one<erfcx>}},
    {"erfinv special_erfinv", one, {"v", ToFloat, of_one<erfinv>}},
    {"special_log_ndtr", one, {"v", ToFloat, of_one<log_ndtr>}},
    {"special_ndtri", one, {"v", ToFloat, of_one<ndtri>}},
    {"lgamma special_gammaln", one, {"v", ToFloat, of_one<lgamma>}},
    {"digamma special_digamma special_psi", one, {"v", ToFloat, of_one<digamma>}},
    {"rl::trigamma", one, {"v", ToFloat, of_one<trigamma>}},
    {"special_bessel_j0", one, {"v", ToFloat, of_order<bessel_j, 0>}},
    {"special_bessel_y0", one, {"v", ToFloat, of_order<bessel_y, 0>}},
    {"i0 special_i0 special_modified_bessel_i0", one, {"v", ToFloat, of_order<bessel_i, 0>}},
    {"special_i0e", one, {"v", ToFloat, of_order<scaled_bessel_i, 0>}},
    {"special_modified_bessel_k0", one, {"v", ToFloat, of_order<bessel_k, 0>}},
    {"special_scaled_modified_bessel_k0", one, {"v", ToFloat, of_order<scaled_bessel_k, 0>}},
    {"special_bessel_j1", one, {"v", ToFloat, of_order<bessel_j, 1>}},
    {"special_bessel_y1", one, {"v", ToFloat, of_order<bessel_y, 1>}},
    {"special_i1 special_modified_bessel_i1", one, {"v", ToFloat, of_order<bessel_i, 1>}},
    {"special_i1e", one, {"v", ToFloat, of_order<scaled_bessel_i, 1>}},
    {"special_modified_bessel_k1", one, {"v", ToFloat, of_order<bessel_k, 1>}},
    {"special_scaled_modified_bessel_k1", one, {"v", ToFloat, of_order<scaled_bessel_k, 1>}},
    {"special_spherical_bessel_j0", one, {"v", ToFloat, of_one<spherical_j0>}},
    {"special_airy_ai", one, {"v", ToFloat, of_one<airy_ai>}},
    {"rl::binary_exponent", one, {"v", ToFloat, of_one<binary_exponent>}},
    {"rl::times_power_of_two", two_tensors, {"vv", Floats, of_two<ldexp>}},
    {"deg2rad", one, {"v", ToFloat, [](Operands x) { return x[0] * (std::numbers::pi / 180); }}},
    {"rad2deg", one, {"v", ToFloat, [](Operands x) { return x[0] * (180 / std::numbers::pi); }}},

    {"relu", one, {"v", Numbers, [](Operands x) { return maximum(x[0], x[0].like(0)); }}},
    {"relu6", one, {"v", Numbers, [](Operands x) { return clamp(x[0], 0, 6); }}},
    {"threshold", "Tensor self, Scalar threshold, Scalar value",
     {"vcc", Numbers, [](Operands x) { return select(x[0] <= x[1], x[2], x[0]); }}},
    {"leaky_relu", "Tensor self, Scalar negative_slope=0.01",
     {"vc", Floats, [](Operands x) { return select(x[0] > 0, x[0], x[0] * x[1]); }}},
    {"elu", "Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1",
     {"vccc", Floats, [](Operands x) { return select(x[0] > 0, x[0] * x[2], expm1(x[0] * x[3]) * (x[1] * x[2])); }}},
    {"sigmoid special_expit", one, {"v", ToFloat, of_one<sigmoid>, complex_form<cm::sigmoid>}},
    {"log_sigmoid", one, {"v", Floats, [](Operands x) { return minimum(x[0], x[0].like(0)) - softplus(-abs(x[0])); }}},
    {"hardsigmoid", one, {"v", Floats, [](Operands x) { return clamp(x[0] + 3, 0, 6) / x[0].like(6); }}},
    {"hardswish", one, {"v", Floats, [](Operands x) { return x[0] * clamp(x[0] + 3, 0, 6) / x[0].like(6); }}},
    {"silu", one, {"v", Floats, [](Operands x) { return x[0] / sigmoid_divisor(x[0]); }}},
    {"mish", one, {"v", Floats, [](Operands x) { return x[0] * tanh(softplus(x[0])); }}},
    {"softplus", "Tensor self, Scalar beta=1, Scalar threshold=20",
     {"vcc", Floats, [](Operands x) { return select(x[0] * x[1] > x[2], x[0], softplus(x[0] * x[1]) / x[1]); }}},
    {"hardshrink", "Tensor self, Scalar lambd=0.5",
     {"vc", Floats, [](Operands x) { return select(abs(x[0]) <= x[1], x[0].like(0), x[0]); }}},
    {"softshrink", "Tensor self, Scalar lambd=0.5",
     {"vc", Floats, [](Operands x) { return select(abs(x[0]) <= x[1], x[0].like(0), x[0] - copysign(x[1], x[0])); }}},
    {"rl::normal_below", one, {"v", Floats, of_one<normal_cdf>}},
    {"rl::gelu_erf", one, {"v", Floats, [](Operands x) { return x[0] * normal_cdf(x[0]); }}},
    {"rl::gelu_tanh", one, {"v", Floats, of_one<gelu_tanh>}},
};
// clang-format on

Value result_type(const Args& args) {
  CommonDType common;
  for (const Value& operand : args.values) common.add(operand, !operand.is(Value::Tag::Tensor));
  return static_cast<int64_t>(common.result());
}

}  // namespace

void declare_pointwise(Declarations& declarations) {
  for (const Pointwise& entry : table) {
    for_each_overload(entry.names, entry.parameters, [&](std::string_view schema) {
      declare_elementwise(declarations, schema, entry.function);
    });
  }
  declarations.add("result_type(Tensor tensor, Tensor other) -> ScalarType", Role::Pure, result_type,
                   result_type);
  declarations.add("result_type(Tensor tensor, Scalar other) -> ScalarType", Role::Pure, result_type,
                   result_type);
  declarations.add("result_type(Scalar scalar, Tensor tensor) -> ScalarType", Role::Pure, result_type,
                   result_type);
  declarations.add("result_type(Scalar scalar1, Scalar scalar2) -> ScalarType", Role::Pure, result_type,
                   result_type);
  declarations.add("promote_types(ScalarType type1, ScalarType type2) -> ScalarType", Role::Pure,
                   [](const Args& args) {
                     return Value(static_cast<int64_t>(
                         promote(dtype_from_code(args[0].integer()), dtype_from_code(args[1].integer()))));
                   });
  declarations.add("can_cast(ScalarType from_, ScalarType to) -> bool", Role::Pure, [](const Args& args) {
    return Value(category(dtype_from_code(args[0].integer())) <=
                 category(dtype_from_code(args[1].integer())));
  });
}

}  // namespace rushlight::core
