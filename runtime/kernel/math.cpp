#include "runtime/kernel/math.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "runtime/kernel/polynomials.h"

namespace rushlight::core {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

bool is_double(Expr x) { return x.type() == DType::F64; }
double by_type(Expr x, double for_f32, double for_f64) { return is_double(x) ? for_f64 : for_f32; }
int fraction_bits(Expr x) { return is_double(x) ? 52 : 23; }
double exponent_bias(Expr x) { return by_type(x, 127, 1023); }

Expr polynomial(Expr x, std::span<const double> coefficients) {
  Expr sum = x.like(coefficients.back());
  for (size_t power = coefficients.size() - 1; power-- > 0;) sum = fma(sum, x, x.like(coefficients[power]));
  return sum;
}

Expr polynomial(Expr x, std::span<const double> for_f32, std::span<const double> for_f64) {
  return polynomial(x, is_double(x) ? for_f64 : for_f32);
}

// The bound comes first, so that a NaN passes through.
Expr at_most(Expr x, double bound) { return apply(ScalarOp::Min, x.like(bound), x); }
Expr at_least(Expr x, double bound) { return apply(ScalarOp::Max, x.like(bound), x); }

struct Rounded {
  Expr whole;
  Expr bits;  ///< Its lowest bits are those of `whole + bias` as an integer.
};

/// The whole number nearest to x * factor. The large addend pushes the fraction off the end.
Rounded round_product(Expr x, double factor, double bias = 0) {
  const double shifter = std::ldexp(1.5, fraction_bits(x)) + bias;
  const Expr shifted = fma(x, x.like(factor), x.like(shifter));
  return {shifted - shifter, bitcast(shifted)};
}

/// ln 2 as a sum whose first term has so few bits that multiples of it are exact.
double ln2_high(Expr x) { return by_type(x, 0x1.62e4p-1, 0x1.62e42fefa38p-1); }
double ln2_low(Expr x) { return by_type(x, 0x1.7f7d1cf79abcap-20, 0x1.ef35793c7673p-45); }

/// exp(x) = 2^exponent * (1 + excess).
struct Exponential {
  Expr exponent;
  Expr excess;
};

Exponential split_exponential(Expr x) {
  const Expr exponent = round_product(x, std::numbers::log2e).whole;
  const Expr r = fma(exponent, x.like(-ln2_low(x)), fma(exponent, x.like(-ln2_high(x)), x));
  return {exponent, fma(r * r, polynomial(r, polynomials::exp_f32, polynomials::exp_f64), r)};
}

/// For x small enough that 2^exponent is finite.
Expr bounded_expm1(const Exponential& parts) {
  const Expr power = apply(ScalarOp::Scale, parts.excess.like(1), parts.exponent);
  return fma(power, parts.excess, power - 1);
}

// A recurrent layer has to wait for sigmoid and tanh in every step. So they do not call exp, but use these
// parts of it, which give shorter chains of instructions.

struct Power {
  Expr whole;
  Expr value;
};

/// The whole number nearest to x * factor, and 2^(whole + offset), which must be a normal number.
Power nearest_power(Expr x, double factor, int offset) {
  const auto [whole, bits] = round_product(x, factor, exponent_bias(x) + offset);
  return {whole, bitcast(apply(ScalarOp::ShiftLeft, bits, bits.like(fraction_bits(x))))};
}

/// The coefficients of factor * exp(scale * r), for |scale * r| <= ln(2) / 2. Scaling by powers of two is
/// exact.
std::vector<double> exponential_terms(Expr r, double factor, double scale) {
  const auto rest = is_double(r) ? std::span<const double>(polynomials::exp_f64) : polynomials::exp_f32;
  std::vector<double> terms{1, 1};
  terms.insert(terms.end(), rest.begin(), rest.end());
  for (double& term : terms) term *= std::exchange(factor, factor * scale);
  return terms;
}

/// pi / 2 as a sum of three numbers of x's type.
std::span<const double> half_pi_terms(Expr x) {
  static constexpr double for_f32[] = {0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50};
  static constexpr double for_f64[] = {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
  return is_double(x) ? for_f64 : for_f32;
}

/// sin(x + quarter_turns * pi / 2), for as long as three terms of pi / 2 are enough.
Expr small_sine(Expr x, int quarter_turns) {
  const auto [turns, bits] = round_product(x, 2 / std::numbers::pi);
  Expr r = x;
  for (const double term : half_pi_terms(x)) r = fma(turns, x.like(-term), r);
  const Expr square = r * r;
  const Expr sin_r = fma(r * square, polynomial(square, polynomials::sin_f32, polynomials::sin_f64), r);
  const Expr cos_r = fma(square, polynomial(square, polynomials::cos_f32, polynomials::cos_f64), x.like(1));
  const Expr quadrant = quarter_turns == 0 ? bits : bits + quarter_turns;
  const Expr value = select(equal(quadrant & bits.like(1), 0), sin_r, cos_r);
  const Expr sign = apply(ScalarOp::ShiftLeft, quadrant & bits.like(2), bits.like(by_type(x, 30, 62)));
  return value ^ bitcast(sign);
}

Expr sine(Expr x, int quarter_turns, ScalarOp exact) {
  return apply(exact, x, small_sine(x, quarter_turns), abs(x) > by_type(x, 1e5, 1e9));
}

/// x = 2^exponent * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2), and log(1 + f) = f + correction.
struct Logarithm {
  Expr exponent;
  Expr f;
  Expr correction;
};

/// For a normal, finite and positive x, whose exponent field counts from `bias`.
Logarithm split_logarithm(Expr x, Expr bias) {
  const int fraction = fraction_bits(x);
  const Expr bits = bitcast(x);
  const Expr lowest = bitcast(x.like(std::numbers::sqrt2 / 2));
  const Expr moved = bits + (bitcast(x.like(1)) - lowest);
  const Expr biased =
      cast(cast(apply(ScalarOp::ShiftRight, moved, bits.like(fraction)), DType::I32), x.type());
  const Expr f = bitcast((moved & bits.like(std::ldexp(1, fraction) - 1)) + lowest) - 1;
  // log(1 + f) = 2 atanh(s), and 2 s = f - s f keeps the rounding of s out of the leading term.
  const Expr s = f / (f + 2);
  const Expr square = s * s;
  const Expr tail = fma(square, polynomial(square, polynomials::log_f32, polynomials::log_f64), -f);
  return {biased - bias, f, s * tail};
}

Expr natural_logarithm(const Logarithm& parts) {
  const auto& [exponent, f, correction] = parts;
  return fma(exponent, f.like(ln2_high(f)), f + fma(exponent, f.like(ln2_low(f)), correction));
}

/// `join` gives the result for every finite positive x.
Expr logarithm(Expr x, Expr (*join)(const Logarithm& parts)) {
  const Expr subnormal = x < by_type(x, 0x1p-126, 0x1p-1022);
  const Expr bias = select(subnormal, x.like(exponent_bias(x) + 64), x.like(exponent_bias(x)));
  const Expr value = join(split_logarithm(select(subnormal, x * 0x1p64, x), bias));
  const Expr not_positive = select(equal(x, 0), x.like(-infinity), x.like(std::nan("")));
  return select(x > 0, select(x < infinity, value, x), not_positive);
}

}  // namespace

Expr is_nan(Expr x) { return not_equal(x, x); }

Expr abs(Expr x) {
  if (!is_floating(x.type())) return apply(ScalarOp::Max, x, -x);
  return x & x.builder().constant_bits(x.type(), ~uint64_t{0} >> (is_double(x) ? 1 : 33));
}

Expr copysign(Expr magnitude, Expr sign) { return abs(magnitude) | (sign & sign.like(-0.0)); }

Expr maximum(Expr a, Expr b) {
  const Expr larger = apply(ScalarOp::Max, b, a);
  return is_floating(a.type()) ? select(is_nan(b), b, larger) : larger;
}

Expr minimum(Expr a, Expr b) {
  const Expr smaller = apply(ScalarOp::Min, b, a);
  return is_floating(a.type()) ? select(is_nan(b), b, smaller) : smaller;
}

Expr exp(Expr x) {
  const auto [exponent, excess] =
      split_exponential(at_most(at_least(x, by_type(x, -104, -746)), by_type(x, 89, 710)));
  return apply(ScalarOp::Scale, excess + 1, exponent);
}

Expr expm1(Expr x) {
  const Exponential parts =
      split_exponential(at_most(at_least(x, by_type(x, -18, -38)), by_type(x, 89, 710)));
  const Expr large = apply(ScalarOp::Scale, parts.excess + 1, parts.exponent);
  return copysign(select(x > 64, large, bounded_expm1(parts)), x);
}

Expr log(Expr x) { return logarithm(x, natural_logarithm); }

Expr log2(Expr x) {
  return logarithm(x, [](const Logarithm& parts) {
    return fma(parts.f + parts.correction, parts.f.like(std::numbers::log2e), parts.exponent);
  });
}

Expr log1p(Expr x) {
  const Expr sum = x + 1;
  const Expr lost = (x - (sum - 1)) / sum;
  const Expr value = log(sum) + select(is_nan(lost), x.like(0), lost);
  return select(equal(sum, 1), x, value);
}

Expr tanh(Expr x) {
  const Expr size = at_most(abs(x), by_type(x, 10, 20));
  const auto [whole, power] = nearest_power(size, 2 * std::numbers::log2e, 0);
  // One term of ln 2 is enough: the larger its multiple, the less the result depends on it.
  const Expr r = fma(whole, x.like(-std::numbers::ln2 / 2), size);
  const std::vector<double> terms = exponential_terms(r, 0.5, 2);
  const Expr half_excess = fma(polynomial(r, std::span(terms).subspan(2)) * r, r, r);
  const Expr half_expm1 = fma(power, half_excess, fma(power, x.like(0.5), x.like(-0.5)));
  return (half_expm1 | (x & x.like(-0.0))) / (half_expm1 + 1);
}

Expr sigmoid(Expr x) { return 1 / sigmoid_divisor(x); }

Expr sigmoid_divisor(Expr x) {
  const Expr bounded = at_most(at_least(x, by_type(x, -89, -710)), by_type(x, 20, 40));
  // The whole power could overflow before exp(-x) does.
  const auto [whole, half_power] = nearest_power(bounded, -std::numbers::log2e, -1);
  const Expr r = fma(whole, x.like(ln2_low(x)), fma(whole, x.like(ln2_high(x)), bounded));
  return fma(half_power, polynomial(r, exponential_terms(r, 2, -1)), x.like(1));
}

Expr erf(Expr x) {
  const Expr size = abs(x);
  const Expr near_zero = fma(size, polynomial(x * x, polynomials::erf_f32, polynomials::erf_f64), size);
  const Expr beyond = at_least(at_most(size - 1, by_type(x, 3, 5)), 0);
  const auto [exponent, excess] =
      split_exponential(polynomial(beyond, polynomials::erfc_f32, polynomials::erfc_f64));
  return copysign(select(size < 1, near_zero, 1 - apply(ScalarOp::Scale, excess + 1, exponent)), x);
}

Expr normal_cdf(Expr x) {
  if (is_double(x)) return (erf(x * (std::numbers::sqrt2 / 2)) + 1) * 0.5;
  // With only an absolute error to meet, one formula serves where erf needs two.
  const Expr power = polynomial(at_most(abs(x), 5.7), polynomials::normal_tail_f32);
  const Expr whole = apply(ScalarOp::Round, power);
  const Expr r = power - whole;
  const Expr tail = apply(ScalarOp::Scale, fma(r, polynomial(r, polynomials::exp2_f32), x.like(1)), whole);
  return ((0.5 - tail) ^ (x & x.like(-0.0))) + 0.5;
}

Expr sin(Expr x) { return select(equal(x, 0), x, sine(x, 0, ScalarOp::SinWhere)); }
Expr cos(Expr x) { return sine(x, 1, ScalarOp::CosWhere); }

Expr log_of_ordinary(Expr x) { return natural_logarithm(split_logarithm(x, x.like(exponent_bias(x)))); }
std::array<Expr, 2> sin_and_cos_of_small(Expr x) { return {small_sine(x, 0), small_sine(x, 1)}; }

// Half a turn changes only the two signs, so neither function has to choose between polynomials.
std::array<Expr, 2> point_on_circle(Expr radius, Expr angle) {
  const auto [turns, bits] = round_product(angle, std::numbers::inv_pi);
  Expr r = angle;
  for (const double term : half_pi_terms(angle).first(2)) r = fma(turns, r.like(-2 * term), r);
  const Expr square = r * r;
  const Expr sin_r =
      fma(r * square, polynomial(square, polynomials::half_turn_sin_f32, polynomials::half_turn_sin_f64), r);
  const Expr cos_r = fma(
      square, polynomial(square, polynomials::half_turn_cos_f32, polynomials::half_turn_cos_f64), r.like(1));
  const Expr signed_radius =
      radius ^ bitcast(apply(ScalarOp::ShiftLeft, bits, bits.like(by_type(r, 31, 63))));
  return {signed_radius * cos_r, signed_radius * sin_r};
}

}  // namespace rushlight::core
