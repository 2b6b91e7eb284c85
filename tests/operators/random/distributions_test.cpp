#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <numbers>

#include "runtime/kernel/philox.h"
#include "runtime/kernel/sampler.h"
#include "tests/backends/drawing.h"

namespace rushlight::core {
namespace {

constexpr int64_t sample_size = 40'000;

/// The chance of a value of at most `x`, for a law with one parameter.
using Cumulative = std::function<double(double x, double parameter)>;

struct Law {
  std::string expression;  ///< Of `x`, which holds ones.
  Cumulative cumulative;
  double parameter;
  double low = -INFINITY;  ///< The support, with its ends.
  double high = INFINITY;
};

double normal(double x, double deviation) { return std::erfc(-x / deviation / std::numbers::sqrt2) / 2; }
double uniform(double x, double width) { return std::clamp(x / width, 0.0, 1.0); }
double whole_below(double x, double count) { return uniform(std::floor(x) + 1, count); }
double zero_or_more(double x, double chance_of_zero) { return x < 0 ? 0 : x < 1 ? chance_of_zero : 1; }

double poisson(double x, double rate) {
  double total = 0;
  for (int count = 0; count <= x; ++count)
    total += std::exp(count * std::log(rate) - rate - std::lgamma(count + 1));
  return total;
}

/// By the power series of the lower incomplete gamma function.
double gamma_law(double x, double shape) {
  double term = std::exp(shape * std::log(x) - x - std::lgamma(shape + 1));
  double total = 0;
  for (int order = 1; order < 200; ++order) {
    total += term;
    term *= x / (shape + order);
  }
  return total;
}

double by_weights(double x, double first) { return x < 0 ? 0 : x < 1 ? first : x < 2 ? 0.8 : 1; }

std::vector<Law> laws() {
  const std::string weights = "torch.tensor([5., 3., 2.])";
  return {
      {"torch.rand_like(x)", uniform, 1, 0, 1 - 0x1p-53},
      {"x.uniform_(-1., 2.) + 1", uniform, 3, 0, 3},
      {"torch.randn_like(x)", normal, 1},
      {"torch.randn_like(x, dtype=torch.complex64).imag", normal, std::sqrt(0.5)},
      {"torch.normal(x, x * 3) - 1", normal, 3},
      {"x.log_normal_(0., 0.5)", [](double x, double deviation) { return normal(std::log(x), deviation); },
       0.5, 1e-30},
      {"x.exponential_(2.)", [](double x, double rate) { return -std::expm1(-rate * x); }, 2, 1e-30},
      {"x.cauchy_(0., 2.)",
       [](double x, double scale) { return 0.5 + std::atan(x / scale) / std::numbers::pi; }, 2},
      {"x.geometric_(0.2)", [](double x, double p) { return 1 - std::pow(1 - p, std::floor(x)); }, 0.2, 1},
      {"torch.randint_like(x, 30)", whole_below, 30, 0, 29},
      {"x.bernoulli_(0.4)", zero_or_more, 0.6, 0, 1},
      {"torch.bernoulli(x * 0.3)", zero_or_more, 0.7, 0, 1},
      {"torch.dropout(x, 0.5, True) / 2", zero_or_more, 0.5, 0, 1},
      {"torch.native_dropout(x, 0.6, True)[1]", zero_or_more, 0.6, 0, 1},
      {"torch.feature_dropout(x.view([1, -1, 1]), 0.5, True) / 2", zero_or_more, 0.5, 0, 1},
      {"torch.alpha_dropout(x, 0.6, True) > 0", zero_or_more, 0.6, 0, 1},
      {"torch.feature_alpha_dropout(x.view([1, -1, 1]), 0.6, True) > 0", zero_or_more, 0.6, 0, 1},
      {"-torch.rrelu(-x, 0., 0.5, True)", uniform, 0.5, 0, 0.5},
      {"torch.poisson(x * 3)", poisson, 3, 0},
      {"torch.poisson(x * 40)", poisson, 40, 0},
      {"torch._standard_gamma(x * 0.5)", gamma_law, 0.5, 1e-45},
      {"torch._standard_gamma(x * 7)", gamma_law, 7, 1e-45},
      {"torch._sample_dirichlet(torch.stack([x * 3, x], -1))[:, 0]",
       [](double x, double first) { return std::pow(x, first); }, 3, 1e-45, 1 - 0x1p-53},
      {"torch.multinomial(" + weights + ", x.numel(), True)", by_weights, 0.5, 0, 2},
      {"torch.multinomial(" + weights + ".expand([x.numel(), 3]), 2)[:, 0]", by_weights, 0.5, 0, 2},
      {"torch.stack([torch.randperm(4)[1] for _ in range(x.numel())])", whole_below, 4, 0, 3},
  };
}

/// Kolmogorov and Smirnov's statistic, times the root of the count. Steps of a discrete law are
/// measured from both sides.
double distance(const std::vector<double>& sorted, const Cumulative& cumulative, double parameter) {
  const auto count = static_cast<double>(sorted.size());
  double farthest = 0;
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto last = std::upper_bound(first, sorted.end(), *first);
    const double before = cumulative(std::nextafter(*first, -INFINITY), parameter);
    farthest = std::max(
        {farthest, std::abs(static_cast<double>(first - sorted.begin()) / count - before),
         std::abs(static_cast<double>(last - sorted.begin()) / count - cumulative(*first, parameter))});
    first = last;
  }
  return farthest * std::sqrt(count);
}

TEST(Distributions, FitTheirLawsAndNoOthers) {
  constexpr double one_in_a_thousand = 1.95;
  for (const Law& law : laws()) {
    for (const DType dtype : {DType::F32, DType::F64}) {
      std::vector<double> sample =
          numbers_of(drawn_at({2026, 0}, law.expression, filled(dtype, {sample_size}, 1)));
      std::ranges::sort(sample);
      EXPECT_LT(distance(sample, law.cumulative, law.parameter), one_in_a_thousand) << law.expression;
      EXPECT_GT(distance(sample, law.cumulative, law.parameter * 1.08), one_in_a_thousand) << law.expression;
    }
  }
}

TEST(Distributions, StayInTheirSupportAtTheExtremeWords) {
  // Found by search: each word as the first and as the second of a pair.
  const std::pair<uint64_t, uint32_t> extremes[] = {
      {364375560, 0}, {4610172537, 0}, {6845800136, 0xffffffff}, {11224246601, 0xffffffff}};
  for (const auto& [offset, word] : extremes) {
    ASSERT_EQ(philox::block(1, offset / 4)[offset % 4], word);
    for (const Law& law : laws()) {
      for (const DType dtype : {DType::F32, DType::F64, DType::F16, DType::BF16}) {
        for (const double value :
             numbers_of(drawn_at({1, offset / 4 * 4}, law.expression, filled(dtype, {4}, 1)))) {
          EXPECT_TRUE(std::isfinite(value) && value >= law.low && value <= law.high)
              << law.expression << " gives " << value << " in " << name_of(dtype);
        }
      }
    }
  }
}

// No search finds two extreme words in a row, so these go straight to Box and Muller's transform.
TEST(Distributions, NormalNumbersAreFiniteWhenAllTheirWordsAreExtreme) {
  for (const DType type : {DType::F32, DType::F64}) {
    const auto extreme_words = [](uint32_t* words, uint64_t /*seed*/, uint64_t block, size_t count) {
      for (size_t word = 0; word < count; ++word)
        words[word] = ((block + word / 4) >> word % 4 & 1) != 0 ? 0xffffffff : 0;
    };
    const TensorRef normals = Tensor::empty(type, {64});
    Sampler(type, 4, extreme_words, Sampler::portable_transform(type)).fill(normals->edit(), {}, 0, 1, 64);
    EXPECT_THAT(numbers_of(normals), testing::Each(testing::DoubleNear(0, 10)));
  }
}

}  // namespace
}  // namespace rushlight::core
