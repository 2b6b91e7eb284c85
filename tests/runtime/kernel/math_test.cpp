#include <cmath>
#include <iostream>
#include <limits>

#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

struct Case {
  const char* name;
  long double (*exact)(long double);
  double most_ulps;  // docs/architecture.md states these.
  double dense_range;
};

const Case cases[] = {
    {"exp", expl, 1.1, 100}, {"expm1", expm1l, 2, 20},
    {"log", logl, 1.1, 4},   {"log2", log2l, 2, 4},
    {"log1p", log1pl, 2, 2}, {"tanh", tanhl, 2.6, 5},
    {"erf", erfl, 1.6, 5},   {"sin", sinl, 1.7, 50},
    {"cos", cosl, 1.7, 50},  {"sigmoid", [](long double x) { return 1 / (1 + expl(-x)); }, 2.6, 30},
};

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
    points.push_back(static_cast<double>(round * acosl(0)));  // Where sin and cos cancel most.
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
    worst = std::max(worst, {ulps_between<T>(results[index], exact), arguments[index]});
  }
  std::cout << fmt::format("{} {}: {:.2f} ULP\n", tested.name, name_of(dtype), worst.first);
  EXPECT_LE(worst.first, tested.most_ulps)
      << tested.name << " in " << name_of(dtype) << " at " << worst.second;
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
