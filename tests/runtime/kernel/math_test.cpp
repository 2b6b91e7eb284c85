#include <cmath>
#include <iostream>
#include <limits>

#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

// MinGW's functions of long doubles are worse than ours of doubles, so they cannot judge them.
#ifdef _WIN32
constexpr bool has_exact_long_doubles = false;
#else
constexpr bool has_exact_long_doubles = true;
#endif

struct Case {
  const char* name;
  long double (*exact)(long double);
  double most_ulps;  // docs/architecture.md states these.
  double dense_range;
};

long double erfcx_exactly(long double x) {
  if (x < -100) return HUGE_VALL;
  if (x < 100) return expl(x * x) * erfcl(x) * (1 + fmal(x, x, -(x * x)));
  long double term = 1;
  long double sum = 1;
  for (int odd = 1; odd < 16; odd += 2) sum += term *= -odd / (2 * x * x);
  return sum / x / sqrtl(acosl(-1));
}

/// The x at which erfc gives `tail`, for a tail of at most a half, by Newton's method on the logarithm.
long double erfc_root(long double tail) {
  if (tail == 0) return HUGE_VALL;
  long double x = sqrtl(-logl(tail));
  for (int step = 0; step < 7; ++step) x += logl(erfcl(x) / tail) * erfcx_exactly(x) * sqrtl(acosl(-1)) / 2;
  return x;
}

long double erfinv_exactly(long double y) {
  if (!(fabsl(y) <= 0.5)) return copysignl(erfc_root(1 - fabsl(y)), y);
  long double x = y;
  for (int step = 0; step < 5; ++step) x -= (erfl(x) - y) * expl(x * x) * sqrtl(acosl(-1)) / 2;
  return copysignl(x, y);
}

long double ndtri_exactly(long double p) {
  return sqrtl(2) * (p < 0.25 ? -erfc_root(2 * p) : erfinv_exactly(2 * p - 1));
}

const Case cases[] = {
    {"exp", expl, 1.1, 100},
    {"exp2", exp2l, 1.1, 160},
    {"expm1", expm1l, 2, 20},
    {"log", logl, 1.1, 4},
    {"log2", log2l, 2, 4},
    {"log10", log10l, 0.6, 4},
    {"log1p", log1pl, 2, 2},
    {"sinh", sinhl, 2.5, 95},
    {"cosh", coshl, 2, 95},
    {"tanh", tanhl, 2.6, 5},
    {"asinh", asinhl, 2.5, 4},
    {"acosh", acoshl, 2.5, 4},
    {"atanh", atanhl, 2.5, 1},
    {"sin", sinl, 1.7, 50},
    {"cos", cosl, 1.7, 50},
    {"tan", tanl, 3.5, 50},
    {"asin", asinl, 2.5, 1},
    {"acos", acosl, 2, 1},
    {"atan", atanl, 2, 4},
    {"erf", erfl, 1.6, 5},
    {"erfc", erfcl, 4, 28},
    {"special_erfcx", erfcx_exactly, 4, 28},
    {"erfinv", erfinv_exactly, 7, 1},
    {"special_ndtri", ndtri_exactly, 8, 1},
    {"lgamma", lgammal, 8, 10},
    {"sigmoid", [](long double x) { return 1 / (1 + expl(-x)); }, 2.6, 30},
};

struct PairCase {
  const char* name;
  long double (*exact)(long double, long double);
  double most_ulps;
};

const PairCase pair_cases[] = {
    {"pow", powl, 1.1}, {"atan2", atan2l, 2.5}, {"hypot", hypotl, 1.3}, {"fmod", fmodl, 0}};

template <class T>
std::vector<double> sample_points(const Case& tested) {
  using Limits = std::numeric_limits<T>;
  std::vector<double> points{0.0,
                             -0.0,
                             1,
                             -1,
                             Limits::infinity(),
                             -Limits::infinity(),
                             Limits::quiet_NaN(),
                             Limits::max(),
                             Limits::lowest(),
                             Limits::min(),
                             Limits::denorm_min()};
  std::mt19937 random(7);
  const auto uniform = [&](double low, double high) {
    return std::uniform_real_distribution<>(low, high)(random);
  };
  for (int round = 0; round < 25'000; ++round) {
    points.push_back(uniform(-1, 1) * tested.dense_range);
    points.push_back(std::ldexp(uniform(-1, 1), static_cast<int>(uniform(-12, 34))));
    points.push_back(
        std::ldexp(uniform(-1, 1),
                   static_cast<int>(uniform(Limits::min_exponent - Limits::digits, Limits::max_exponent))));
    // Where sin and cos cancel most, and where the inverse functions are steepest.
    points.push_back(round % 4 != 0
                         ? static_cast<double>(round * acosl(0))
                         : 1 + std::ldexp(uniform(-1, 1), -static_cast<int>(uniform(0, Limits::digits))));
  }
  return points;
}

template <class T>
double ulps_between(double got, long double exact) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(rounded)) return std::isnan(got) ? 0 : Limits::infinity();
  if (std::isnan(got) || std::signbit(got) != std::signbit(rounded)) return Limits::infinity();
  if (std::isinf(rounded)) return got == rounded ? 0 : Limits::infinity();
  const int exponent =
      std::max(rounded == 0 ? Limits::min_exponent - 1 : std::ilogb(rounded), Limits::min_exponent - 1);
  return static_cast<double>(std::abs(got - exact) / std::ldexp(1.0L, exponent - Limits::digits + 1));
}

template <class T>
void check_accuracy(const Case& tested, DType dtype) {
  const std::vector<double> points = sample_points<T>(tested);
  const Value input = tensor_of(dtype, {std::ssize(points)}, points);
  const std::string source =
      fmt::format("def forward(self, x: Tensor) -> Tensor:\n  return torch.{}(x)\n", tested.name);
  EXPECT_EQ(check_compiled(source, {input}), 1);  // So what is measured here holds for every tier.
  const std::vector<double> arguments = numbers_of(input);
  const std::vector<double> results = numbers_of(TestModule(source, {}, interpreted()).call({input}));
  std::pair<double, double> worst;
  for (size_t index = 0; index < results.size(); ++index) {
    const long double exact = tested.exact(arguments[index]);
    // As in PyTorch, sigmoid gives 0 once exp(-x) overflows.
    if (tested.name == std::string("sigmoid") && exact < std::numeric_limits<T>::min()) continue;
    double ulps = ulps_between<T>(results[index], exact);
    if (tested.name == std::string("lgamma") && arguments[index] < 0 && std::isfinite(exact)) {
      const long double scale = std::max({1.0L, std::abs(exact), lgammal(-arguments[index])});
      ulps =
          static_cast<double>(std::abs(results[index] - exact) / scale / std::numeric_limits<T>::epsilon());
    }
    worst = std::max(worst, {ulps, arguments[index]});
  }
  std::cout << fmt::format("{} {}: {:.2f} ULP\n", tested.name, name_of(dtype), worst.first);
  if (dtype == DType::F64 && !has_exact_long_doubles) return;
  EXPECT_LE(worst.first, tested.most_ulps)
      << tested.name << " in " << name_of(dtype) << " at " << worst.second;
}

/// Every pair of special values, random pairs, and exponents that take a power across the type's whole range.
template <class T>
std::array<std::vector<double>, 2> sample_pairs() {
  std::vector<double> points = sample_points<T>({"", nullptr, 0, 4});
  std::vector<double> special(points.begin(), points.begin() + 11);
  special.insert(special.end(), {0.5, -0.5, 2, -2, 3, -3, 0x1p24, 0x1p23 + 1, -0x1p52 - 1});
  std::array<std::vector<double>, 2> pairs;
  const auto add = [&](double x, double y) {
    pairs[0].push_back(x);
    pairs[1].push_back(y);
  };
  for (const double x : special) {
    for (const double y : special) add(x, y);
  }
  std::mt19937 random(7);
  std::uniform_real_distribution<> share(-1.2, 1.1);
  for (const double x : points) {
    const double y = share(random) * std::numeric_limits<T>::max_exponent / std::log2(std::abs(x));
    add(x, random() % 2 == 0 ? points[random() % points.size()] : x < 0 ? std::round(y) : y);
  }
  return pairs;
}

template <class T>
void check_accuracy(const PairCase& tested, DType dtype) {
  const auto pairs = sample_pairs<T>();
  const Value x = tensor_of(dtype, {std::ssize(pairs[0])}, pairs[0]);
  const Value y = tensor_of(dtype, {std::ssize(pairs[1])}, pairs[1]);
  const std::string source =
      fmt::format("def forward(self, x: Tensor, y: Tensor):\n  return torch.{}(x, y)\n", tested.name);
  EXPECT_GE(check_compiled(source, {x, y}), 1);
  const std::vector<double> results = numbers_of(TestModule(source, {}, interpreted()).call({x, y}));
  const std::vector<double> xs = numbers_of(x);
  const std::vector<double> ys = numbers_of(y);
  std::pair<double, size_t> worst;
  for (size_t at = 0; at < results.size(); ++at)
    worst = std::max(worst, {ulps_between<T>(results[at], tested.exact(xs[at], ys[at])), at});
  std::cout << fmt::format("{} {}: {:.2f} ULP\n", tested.name, name_of(dtype), worst.first);
  if (dtype == DType::F64 && !has_exact_long_doubles) return;
  EXPECT_LE(worst.first, tested.most_ulps)
      << fmt::format("{} in {} at {}, {}", tested.name, name_of(dtype), xs[worst.second], ys[worst.second]);
}

TEST(Math, FunctionsOfTwoNumbersStayWithinTheirStatedErrors) {
  for (const PairCase& tested : pair_cases) {
    check_accuracy<float>(tested, DType::F32);
    check_accuracy<double>(tested, DType::F64);
  }
}

/// A function with zeros has its error measured in units of the last place of `least_size`, if that is the
/// larger.
struct RangeCase {
  const char* call;
  long double (*exact)(long double);
  double low;
  double high;
  double least_size;
  double most_ulps;
};

long double digamma_exactly(long double x) {
  long double sum = 0;
  for (; x < 200; x += 1) sum -= 1 / x;
  const long double z = 1 / (x * x);
  return sum + logl(x) - 0.5L / x - z * (1.0L / 12 - z * (1.0L / 120 - z / 252));
}

long double trigamma_exactly(long double x) {
  long double sum = 0;
  for (; x < 200; x += 1) sum += 1 / (x * x);
  const long double z = 1 / (x * x);
  return sum + z / 2 + (1 + z * (1.0L / 6 - z * (1.0L / 30 - z / 42))) / x;
}

long double airy_exactly(long double x) {
  const long double phase = powl(fabsl(x), 1.5L) * 2 / 3;
  if (x > 0) return sqrtl(x / 3) / acosl(-1) * std::cyl_bessel_kl(1.0L / 3, phase);
  return sqrtl(-x) / 2 *
         (std::cyl_bessel_jl(1.0L / 3, phase) - std::cyl_neumannl(1.0L / 3, phase) / sqrtl(3));
}

const RangeCase range_cases[] = {
    {"digamma(x)", digamma_exactly, 0, 30, 1, 6},
    {"polygamma(1, x)", trigamma_exactly, 0.5, 30, 0, 4},
    {"special_bessel_j0(x)", [](long double x) { return std::cyl_bessel_jl(0, fabsl(x)); }, -30, 30, 1, 4},
    {"special_bessel_j1(x)", [](long double x) { return std::cyl_bessel_jl(1, fabsl(x)) * copysignl(1, x); },
     -30, 30, 1, 4},
    {"special_bessel_y0(x)", [](long double x) { return std::cyl_neumannl(0, x); }, 0, 30, 1, 6},
    {"special_bessel_y1(x)", [](long double x) { return std::cyl_neumannl(1, x); }, 0, 30, 1, 6},
    {"i0(x)", [](long double x) { return std::cyl_bessel_il(0, fabsl(x)); }, -30, 30, 0, 8},
    {"special_i1(x)", [](long double x) { return copysignl(std::cyl_bessel_il(1, fabsl(x)), x); }, -30, 30, 0,
     8},
    {"special_i0e(x)", [](long double x) { return std::cyl_bessel_il(0, x) * expl(-x); }, 0, 200, 0, 8},
    {"special_modified_bessel_k0(x)", [](long double x) { return std::cyl_bessel_kl(0, x); }, 0, 30, 0, 5},
    {"special_modified_bessel_k1(x)", [](long double x) { return std::cyl_bessel_kl(1, x); }, 0, 30, 0, 5},
    {"special_scaled_modified_bessel_k1(x)", [](long double x) { return std::cyl_bessel_kl(1, x) * expl(x); },
     0, 200, 0, 5},
    {"special_airy_ai(x)", airy_exactly, -8, 8, 1, 8},
};

template <class T>
void check_accuracy(const RangeCase& tested, DType dtype) {
  std::vector<double> points;
  for (double share = 1e-4; share < 1; share += 2e-4)
    points.push_back(std::lerp(tested.low, tested.high, share));
  const Value input = tensor_of(dtype, {std::ssize(points)}, points);
  const std::string source = fmt::format("def forward(self, x: Tensor):\n  return torch.{}\n", tested.call);
  EXPECT_EQ(check_compiled(source, {input}), 1);
  const std::vector<double> results = numbers_of(TestModule(source, {}, interpreted()).call({input}));
  points = numbers_of(input);
  double worst = 0;
  for (size_t at = 0; at < points.size(); ++at) {
    const long double exact = tested.exact(points[at]);
    const int exponent = std::ilogb(std::max<long double>(fabsl(exact), tested.least_size));
    const auto ulps =
        static_cast<double>(fabsl(results[at] - exact) / ldexpl(std::numeric_limits<T>::epsilon(), exponent));
    if (!(ulps <= worst)) worst = std::isnan(ulps) ? HUGE_VAL : ulps;
  }
  std::cout << fmt::format("{} {}: {:.2f} ULP\n", tested.call, name_of(dtype), worst);
  EXPECT_LE(worst, tested.most_ulps) << tested.call << " in " << name_of(dtype);
}

TEST(Math, SpecialFunctionsStayWithinTheirStatedErrors) {
  for (const RangeCase& tested : range_cases) {
    check_accuracy<float>(tested, DType::F32);
    check_accuracy<double>(tested, DType::F64);
  }
}

template <class T>
void check_binary_exponents(DType dtype) {
  const std::vector<double> points = sample_points<T>({"", nullptr, 0, 4});
  std::vector<double> shifts;
  for (int index = 0; index < std::ssize(points); ++index) shifts.push_back(index % 4400 - 2200);
  const Value x = tensor_of(dtype, {std::ssize(points)}, points);
  const Value n = tensor_of(DType::I32, {std::ssize(points)}, shifts);
  const std::string source =
      "def forward(self, x: Tensor, n: Tensor):\n  mantissa, exponent = torch.frexp(x)\n"
      "  return torch.stack([torch.ldexp(x, n), mantissa, exponent.to(x.dtype)], 1)\n";
  EXPECT_GE(check_compiled(source, {x, n}), 1);
  const std::vector<double> results = numbers_of(TestModule(source, {}, interpreted()).call({x, n}));
  size_t at = 0;
  for (const double point : numbers_of(x)) {
    int exponent = 0;
    const T scaled = std::ldexp(static_cast<T>(point), static_cast<int>(shifts[at / 3]));
    ASSERT_EQ(ulps_between<T>(results[at++], scaled), 0) << point;
    ASSERT_EQ(ulps_between<T>(results[at++], std::frexp(point, &exponent)), 0) << point;
    ASSERT_EQ(results[at++], exponent) << point;
  }
}

TEST(Math, FrexpAndLdexpAreThoseOfC) {
  check_binary_exponents<float>(DType::F32);
  check_binary_exponents<double>(DType::F64);
}

TEST(Math, PowersAndTheirLogarithmsAreExactWhereTheyCanBe) {
  for (const auto& [dtype, limit] : {std::pair{DType::F32, 0x1p24}, {DType::F64, 0x1p53}}) {
    std::vector<double> bases;
    std::vector<double> exponents;
    std::vector<double> powers;
    for (int base = 2; base < 2000; ++base) {
      double exponent = 1;
      for (double power = base; power < limit; power *= base) {
        bases.push_back(base);
        exponents.push_back(exponent++);
        powers.push_back(power);
      }
    }
    const auto results_of = [type = dtype](std::string_view call, const std::vector<double>& x,
                                           const std::vector<double>& y) {
      const std::string source = fmt::format("def forward(self, x: Tensor, y: Tensor):\n  return {}\n", call);
      return numbers_of(
          TestModule(source, {}, interpreted())
              .call({tensor_of(type, {std::ssize(x)}, x), tensor_of(type, {std::ssize(y)}, y)}));
    };
    EXPECT_TRUE(results_of("x.pow(y)", bases, exponents) == powers);
    EXPECT_EQ(results_of("x.log10()", {1, 10, 100, 1e3, 1e7, 1e10}, {}),
              (std::vector<double>{0, 1, 2, 3, 7, 10}));
    EXPECT_EQ(results_of("x.exp2()", {-149, -1, 0, 127}, {}),
              (std::vector<double>{0x1p-149, 0.5, 1, 0x1p127}));
  }
}

TEST(Math, Float32StaysWithinItsStatedError) {
  for (const Case& tested : cases) check_accuracy<float>(tested, DType::F32);
}

TEST(Math, SigmoidReachesZeroWhereTheExponentialOverflows) {
  const std::string source = "def forward(self, x: Tensor):\n  return torch.sigmoid(x)\n";
  const double infinity = std::numeric_limits<double>::infinity();
  for (const auto& [dtype, edge] : {std::pair{DType::F32, -88.72}, {DType::F64, -709.78}}) {
    const Value input = tensor_of(dtype, {5}, {edge, edge - 0.01, edge - 0.7, -1e30, -infinity});
    EXPECT_EQ(check_compiled(source, {input}), 1);
    const std::vector<double> results = numbers_of(TestModule(source, {}, interpreted()).call({input}));
    EXPECT_NEAR(results[0] / std::exp(numbers_of(input)[0]), 1, 1e-6);
    EXPECT_EQ(std::vector(results.begin() + 1, results.end()), std::vector<double>(4));
  }
}

TEST(Math, GeluHasTheAbsoluteErrorOfItsDefinition) {
  const std::vector<double> points = sample_points<float>({"gelu", nullptr, 0, 7});
  const Value input = tensor_of(DType::F32, {std::ssize(points)}, points);
  const std::string source = "def forward(self, x: Tensor):\n  return torch.gelu(x)\n";
  EXPECT_EQ(check_compiled(source, {input}), 1);
  const std::vector<double> results = numbers_of(TestModule(source, {}, interpreted()).call({input}));
  size_t index = 0;
  for (const double x : numbers_of(input)) {
    const double exact = x * std::erfc(-x / std::sqrt(2.0)) / 2;
    const double got = results[index++];
    if (std::abs(x) > 6 || std::isnan(x)) {
      EXPECT_TRUE(got == (x > 0 ? x : x * 0) || (std::isnan(got) && std::isnan(exact))) << x;
    } else {
      EXPECT_NEAR(got, exact, 2e-7 * std::abs(x) + std::numeric_limits<float>::denorm_min()) << x;
    }
  }
}

TEST(Math, Float64StaysWithinItsStatedError) {
  for (const Case& tested : cases) check_accuracy<double>(tested, DType::F64);
}

}  // namespace
}  // namespace rushlight::core
