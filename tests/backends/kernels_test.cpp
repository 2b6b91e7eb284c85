#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

TEST(Kernels, EveryConversionMatchesTheInterpreter) {
  std::mt19937 random(1);
  std::string casts;
  for (const DType to : arithmetic_dtypes)
    casts += fmt::format("(x * y).to({0}), y[::2].to({0}, False, True), ", static_cast<int>(to));
  for (const DType from : arithmetic_dtypes) {
    EXPECT_GT(check_compiled(returning("[" + casts + "]"),
                             {awkward_values(from, {37}, random), awkward_values(from, {37}, random)}),
              0);
  }
}

TEST(Kernels, IntegerDivisionIsExactAtEveryMagnitude) {
  std::mt19937_64 random(1);
  const TensorRef x = Tensor::empty(DType::I64, {62 * 16});
  const TensorRef y = Tensor::empty(DType::I64, {62 * 16});
  for (int64_t index = 0; index < x->numel(); ++index) {
    // Neighbours have one magnitude. Each lies on a multiple of its divisor, or just below.
    const auto number = static_cast<int64_t>(random() >> (63 - index / 16));
    const int64_t divisor = 1 + (number >> random() % 62);
    y->edit<int64_t>()[index] = divisor;
    x->edit<int64_t>()[index] = (number / divisor + 1) * divisor - index % 2;
  }
  EXPECT_GT(check_compiled(returning("x.remainder(y), torch.floor_divide(x, y)"), {x, y}), 0);
}

TEST(Kernels, EveryInstructionMatchesTheInterpreter) {
  std::mt19937 random(2);
  const std::string common =
      "x + y, x - y, x * y, x / y, -x, x.abs(), x.sign(), torch.maximum(x, y), torch.minimum(x, y), x < y, "
      "x <= y, x == y, x != y, torch.where(x > y, x, y), torch.logical_xor(x, y), ";
  const std::string floats =
      "x.floor(), x.ceil(), x.trunc(), x.round(), x.sqrt(), x % y, x // y, torch.fmax(x, y), x.isinf(), "
      "torch.gelu(x), torch.softplus(x), torch.lerp(x, y, 0.3), x.signbit()";
  const std::string integers =
      "torch.pow(x, y), x & y, x | y, x ^ y, ~x, x << (y & 7), x >> (y & 7), x % (y | 1), x // (y | 1), x * "
      "6364136223846793005";
  for (const DType dtype : arithmetic_dtypes) {
    if (dtype == DType::Bool) continue;
    const std::string source = returning("[" + common + (is_floating(dtype) ? floats : integers) + "]");
    EXPECT_GT(
        check_compiled(source, {awkward_values(dtype, {131}, random), awkward_values(dtype, {131}, random)}),
        0);
  }
}

TEST(Kernels, InterleavedMapsCoverEveryShortLength) {
  std::mt19937 random(21);
  const std::string source = returning("torch.tanh(torch.sigmoid(x) * y + torch.tanh(y))");
  for (const DType dtype : {DType::F32, DType::F64, DType::F16}) {
    for (const int64_t length : {2, 4, 8, 10, 20, 23, 40, 48, 49, 72, 88, 100, 130}) {
      EXPECT_EQ(check_compiled(source, {awkward_values(dtype, {length}, random),
                                        awkward_values(dtype, {length}, random)}),
                1);
    }
  }
}

TEST(Kernels, ASingleRowMultipliesPackedWeightsOfEveryWidth) {
  std::mt19937 random(22);
  const std::string source = returning("[x @ self.weight * 2 + y, x[:, 1:] @ self.weight[1:] + y]");
  for (const DType dtype : {DType::F32, DType::F64}) {
    for (const auto& [terms, columns] :
         {std::pair{5, 44}, {20, 80}, {23, 92}, {40, 160}, {9, 191}, {130, 200}}) {
      EXPECT_GT(check_compiled(
                    source, {exact_values(dtype, {1, terms}, random), exact_values(dtype, {columns}, random)},
                    {{"weight", exact_values(dtype, {terms, columns}, random)}}),
                0);
    }
  }
}

TEST(Kernels, ReductionsIgnoreSpareLanesAlongEveryAxis) {
  std::mt19937 random(3);
  const std::string source = returning(
      "[x.sum([0]), x.sum([1]), x.sum(), (x - 9).amax([1]), (x + 9).amin([0]), y.amax([1]) + 0, y.amin([0]) "
      "+ 0, "
      "(x > 0).all(1), y.argmax(1), torch.prod(x.sign() * 2 + 1, 0).sign()]");
  for (const DType dtype : {DType::F32, DType::F64, DType::I64, DType::I16}) {
    for (const Shape& sizes : {Shape{1, 1}, Shape{3, 5}, Shape{2, 67}, Shape{19, 16}, Shape{9, 600}}) {
      EXPECT_GT(
          check_compiled(source, {exact_values(dtype, sizes, random), awkward_values(dtype, sizes, random)}),
          0);
    }
  }
}

TEST(Kernels, ProductsAreRightForEveryTileShape) {
  std::mt19937 random(4);
  const std::string source = returning(
      "[torch.relu(torch.linear(x, self.w, self.b)) + 0, x @ y.t() + 0, x @ y.t().contiguous() + 0, "
      "(self.w @ x.t()).double() + 0, y @ x[0] + 0]");
  for (const DType dtype : {DType::F32, DType::F64}) {
    for (const Shape& sizes : {Shape{1, 1, 1}, Shape{1, 47, 256}, Shape{1, 32, 12}, Shape{2, 5, 130},
                               Shape{7, 33, 17}, Shape{50, 9, 1}, Shape{29, 20, 70}}) {
      const Attributes weights{{"w", exact_values(dtype, {sizes[2], sizes[1]}, random)},
                               {"b", exact_values(dtype, {sizes[2]}, random)}};
      const Values inputs{exact_values(dtype, {sizes[0], sizes[1]}, random),
                          exact_values(dtype, {sizes[2], sizes[1]}, random)};
      EXPECT_GT(check_compiled(source, inputs, weights), 0);
    }
  }
}

/// One group's convolution, straight from the definition.
std::vector<double> convolve(const Value& input, const Value& weight, int64_t stride, int64_t padding,
                             int64_t dilation) {
  const std::vector<double> x = numbers_of(input);
  const std::vector<double> w = numbers_of(weight);
  const int64_t channels = input.tensor().size(1);
  const int64_t length = input.tensor().size(2);
  const int64_t taps = weight.tensor().size(2);
  std::vector<double> result;
  for (int64_t filter = 0; filter < weight.tensor().size(0); ++filter) {
    for (int64_t start = -padding; start + (taps - 1) * dilation < length + padding; start += stride) {
      double& sum = result.emplace_back(0);
      for (int64_t term = 0; term < channels * taps; ++term) {
        const int64_t at = start + term % taps * dilation;
        if (at >= 0 && at < length) sum += x[term / taps * length + at] * w[filter * channels * taps + term];
      }
    }
  }
  return result;
}

TEST(Kernels, ConvolutionsFollowTheDefinition) {
  std::mt19937 random(5);
  for (int round = 0; round < 60; ++round) {
    const auto draw = [&](int64_t low, int64_t high) {
      return low + static_cast<int64_t>(random() % (high - low + 1));
    };
    const int64_t channels = draw(1, 9), taps = draw(1, 5), stride = draw(1, 3), padding = draw(0, 6),
                  dilation = draw(1, 3);
    const int64_t length =
        std::max<int64_t>(1, (taps - 1) * dilation + 1 - 2 * padding) + draw(0, round % 2 == 0 ? 2 : 70);
    const DType dtype = round % 3 == 0 ? DType::F64 : DType::F32;
    const Value x = exact_values(dtype, {1, channels, length}, random);
    const Value w = exact_values(dtype, {draw(1, 40), channels, taps}, random);
    const std::string call = fmt::format("None, [{}], [{}], [{}]) + 0", stride, padding, dilation);
    const std::string source =
        returning(fmt::format("[torch.conv1d(x, self.w, {0}, torch.conv1d(x, y, {0}]", call));
    EXPECT_GT(check_compiled(source, {x, w}, {{"w", w}}), 0);
    const Value result = TestModule(source, {{"w", w}}, interpreted()).call({x, w});
    EXPECT_EQ(numbers_of(children_of(result)[0]), convolve(x, w, stride, padding, dilation)) << source;
  }
}

}  // namespace
}  // namespace rushlight::core
