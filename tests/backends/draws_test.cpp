#include <gmock/gmock.h>

#include "tests/backends/drawing.h"

namespace rushlight::core {
namespace {

// All but the shortest draws carry into the counter's high word.
constexpr Generator start{0x1234567890abcdef, (uint64_t{1} << 34) - 12};

// `x` holds probabilities, and has two dimensions.
const char* const every_draw[] = {
    "torch.rand(x.size(), dtype=x.dtype)",
    "torch.randn(x.size(), dtype=x.dtype)",
    "torch.randint(-3, 1000, x.size())",
    "torch.rand_like(x)",
    "torch.randn_like(x)",
    "torch.randint_like(x, 17)",
    "x.random_(2, 9)",
    "x.random_()",
    "x.uniform_(-2., 3.)",
    "x.normal_(1., 2.)",
    "torch.normal(x, 2.)",
    "torch.normal(1., x)",
    "torch.normal(x, x)",
    "x.log_normal_(0.5, 0.25)",
    "x.exponential_(3.)",
    "x.cauchy_(1., 2.)",
    "x.geometric_(0.3)",
    "x.bernoulli_(0.3)",
    "torch.bernoulli(x)",
    "torch.dropout(x, 0.3, True)",
    "torch.dropout_(x, 0.3, True)",
    "torch.native_dropout(x, 0.3, True)",
    "torch.feature_dropout(x.unsqueeze(2).expand([-1, -1, 3]), 0.3, True)",
    "torch.alpha_dropout(x, 0.3, True)",
    "torch.feature_alpha_dropout(x.unsqueeze(2).expand([-1, -1, 3]), 0.3, True)",
    "torch.rrelu(x - 0.5, 0.1, 0.4, True)",
    "(torch.rrelu_with_noise(x - 0.5, x, 0.1, 0.4, True), x)",
    "torch.randperm(x.numel())",
    "torch.multinomial(torch.cat([x.flatten(), torch.ones([2], dtype=x.dtype)]), 2)",
    "torch.multinomial(torch.cat([x.flatten(), torch.ones([2], dtype=x.dtype)]), 5, True)",
    "torch.poisson(x * 30)",
    "torch._standard_gamma(x * 3)",
    "torch._sample_dirichlet(x)",
};

TensorRef probabilities(DType dtype, const Shape& sizes) {
  std::vector<double> numbers(sizes[0] * sizes[1]);
  for (size_t index = 0; index < numbers.size(); ++index)
    numbers[index] = static_cast<double>(index % 7 + 1) / 8;
  return tensor_of(dtype, sizes, numbers);
}

/// The result, and where the generator ends.
Value outcome(TestModule& module, const Value& x) {
  module.generator() = start;
  const Value result = module.call({copy_of(x)});
  return make_tuple_value({result, module.generator().seed, module.generator().offset});
}

/// Returns the counters of a hot call.
Counters expect_alike_in_every_tier(const std::string& source, const Value& x) {
  TestModule reference(source, {}, interpreted());
  const Value wanted = outcome(reference, x);
  Counters hot;
  for (EngineOptions options : compiled_targets()) {
    TestModule module(source, {}, options);
    for (int call = 0; call < 5; ++call) EXPECT_TRUE(indistinguishable(outcome(module, x), wanted)) << source;
    hot = module.last();

    options.guard_failure_rate = 1;
    TestModule failing(source, {}, options);
    for (int call = 0; call < 5; ++call)
      EXPECT_TRUE(indistinguishable(outcome(failing, x), wanted)) << source;
    EXPECT_EQ(failing.counters().guard_failures > 0, hot.optimized_calls > 0) << source;
  }
  return hot;
}

class EveryDraw : public testing::TestWithParam<const char*> {};

TEST_P(EveryDraw, HasTheSameBitsInEveryTier) {
  const std::string source = drawing(GetParam());
  for (const DType dtype : {DType::F32, DType::F64, DType::BF16}) {
    for (const int64_t size : {0, 1, 5}) expect_alike_in_every_tier(source, probabilities(dtype, {1, size}));
    for (const Value& x :
         Values{probabilities(dtype, {1, 67}), probabilities(dtype, {9, 67})->view(Shape{67, 9}, {1, 67})})
      EXPECT_GT(expect_alike_in_every_tier(source, x).kernel_launches, 0);
  }
}

TEST_P(EveryDraw, FollowsTheLogicalOrderWhateverTheStrides) {
  const TensorRef transposed = probabilities(DType::F32, {5, 13})->view(Shape{13, 5}, {1, 13});
  const auto numbers = [](const Value& x) {
    const Value result = drawn_at(start, GetParam(), x);
    return numbers_of(result.is_tensor() ? result : children_of(result)[0]);
  };
  EXPECT_EQ(numbers(transposed), numbers(tensor_of(DType::F32, {13, 5}, numbers_of(transposed))));
}

TEST_P(EveryDraw, IsTheSameWhenLeftToTheInterpreter) {
  EngineOptions options = compiled_targets().at(0);
  options.fallback_random = true;
  TestModule module(drawing(GetParam()), {}, options);
  TestModule reference(drawing(GetParam()), {}, interpreted());
  const Value x = probabilities(DType::F32, {3, 23});
  for (int call = 0; call < 5; ++call)
    EXPECT_TRUE(indistinguishable(outcome(module, x), outcome(reference, x)));
  EXPECT_GT(module.last().interpreted_ops, 0);
}

INSTANTIATE_TEST_SUITE_P(Draws, EveryDraw, testing::ValuesIn(every_draw));

TEST(Draws, LongRunsAtAnyOffsetHaveTheSameBits) {
  for (const DType dtype : {DType::F32, DType::F64}) {
    const Counters hot = expect_alike_in_every_tier(
        drawing("torch.philox_rand_like(x, 3, 1), torch.randn_like(x), torch.rand_like(x)[:, 3:].amax([1])"),
        probabilities(dtype, {3, 1301}));
    EXPECT_EQ(hot.interpreted_ops, 0);
  }
}

TEST(Draws, DropoutAndItsNeighboursAreOneKernel) {
  const Counters hot = expect_alike_in_every_tier(
      drawing("torch.dropout(torch.gelu(x + x[0]), 0.1, True) + x"), probabilities(DType::F32, {7, 100}));
  EXPECT_EQ(hot.kernel_launches, 1);
  EXPECT_EQ(hot.interpreted_ops, 0);
}

TEST(Draws, TheOffsetThreadsThroughBranchesAndLoops) {
  const std::string source = R"(
def forward(self, x: Tensor):
  total = x
  while bool(total.sum() < 200):
    total = total + torch.rand_like(x)
    if bool(torch.rand([1]) < 0.5):
      total = total + torch.randn([5]).abs().sum() / 8
  for _ in range(3):
    total = total + torch.rand_like(x)
  return total.floor()
)";
  EXPECT_GT(expect_alike_in_every_tier(source, probabilities(DType::F32, {3, 11})).kernel_launches, 0);
}

TEST(Draws, EqualDrawsStayApartAndAnUnusedOneCounts) {
  TestModule module(drawing("(torch.rand_like(x), torch.rand_like(x) - torch.rand_like(x))[1]"), {},
                    compiled_targets().at(0));
  const Value difference = module.warm_up({probabilities(DType::F32, {1, 5})});
  EXPECT_THAT(numbers_of(difference), testing::Each(testing::Ne(0)));
  EXPECT_EQ(module.generator().offset, 3 * 3 * 8);
  EXPECT_EQ(count_of(module.graph(), "= random"), 2);
  EXPECT_EQ(count_of(module.graph(), "rl::generator_state"), 1);
  EXPECT_EQ(count_of(module.graph(), "rl::set_generator_state"), 1);
}

TEST(Draws, ABroadcastDrawIsOneForEachOfItsOwnElements) {
  TestModule module(drawing("x * 0 + torch.rand([40])"), {}, compiled_targets().at(0));
  const std::vector<double> rows = numbers_of(module.warm_up({probabilities(DType::F32, {2, 40})}));
  EXPECT_THAT(std::vector(rows.begin(), rows.begin() + 40), testing::ElementsAreArray(&rows[40], 40));
  EXPECT_EQ(module.generator().offset, 3 * 40);
  EXPECT_EQ(module.last().interpreted_ops, 0);
}

TEST(Draws, DropoutWithoutChanceLeavesTheGeneratorAlone) {
  TestModule module(
      drawing("x, torch.dropout(x, 0., True), torch.dropout(x, 0.5, False), torch.dropout(x, 1., True)"), {},
      compiled_targets().at(0));
  const Value result = module.warm_up({tensor_of(DType::F32, {2}, {3, INFINITY})});
  const std::span<const Value> parts = children_of(result);
  EXPECT_TRUE(identical(parts[0], parts[1]) && identical(parts[0], parts[2]));
  EXPECT_THAT(numbers_of(parts[3]), testing::ElementsAre(0, testing::IsNan()));
  EXPECT_EQ(module.generator().offset, 0);
  EXPECT_EQ(count_of(module.graph(), "generator_state"), 0);
}

}  // namespace
}  // namespace rushlight::core
