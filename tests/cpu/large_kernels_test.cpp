#include <gmock/gmock.h>
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <cmath>
#include <cstdlib>

#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

using testing::HasSubstr;
using testing::Not;

EngineOptions with_winograd(EngineOptions options = {}) {
  options.winograd = 1;
  return options;
}

/// Slices even what is small.
EngineOptions finely_sliced(EngineOptions options, int threads) {
  options.slice_bytes = 2048;
  options.slice_cycles = 100;
  options.threads = threads;
  return options;
}

/// As learned weights are.
TensorRef arbitrary_values(const Shape& sizes, std::mt19937& random) {
  std::vector<double> numbers(Layout::contiguous(DType::F32, sizes).numel());
  for (double& number : numbers) number = std::uniform_real_distribution(-4.0, 4.0)(random);
  return tensor_of(DType::F32, sizes, numbers);
}

/// A random chain of layers over an `x` of [batch, channels, height, width].
class Network {
 public:
  explicit Network(std::mt19937& random) : random_(random), channels_(pick({3, 16, 20, 32})) {
    sizes = {pick({1, 1, 2, 3}), channels_, pick({4, 7, 8, 12}), pick({5, 8, 16})};
    for (int64_t layers = pick({2, 3, 5}); layers > 0; --layers)
      source.append("  ").append(layer()).append("\n");
    source += "  return x * 2\n";
  }

  std::string source = "def forward(self, x: Tensor):\n";
  Attributes weights;
  Shape sizes;

 private:
  int64_t pick(const Shape& choices) { return choices[random_() % choices.size()]; }

  std::string weight(const Shape& shape) {
    weights.emplace_back(fmt::format("w{}", weights.size()), arbitrary_values(shape, random_));
    return "self." + weights.back().first;
  }

  std::string convolution(int64_t filters, int64_t taps, int64_t stride, int64_t groups) {
    const int64_t given = std::exchange(channels_, filters) / groups;
    const std::string filter = weight({filters, given, taps, taps});
    return fmt::format("torch.conv2d(x, {}, {}, [{}], [{}], [1], {}) / {}", filter, weight({filters}), stride,
                       taps / 2, groups, given * taps * 2);
  }

  std::string layer() {
    switch (random_() % 18) {
      case 16:
      case 17:
      case 0: return "x = torch.relu(" + convolution(pick({16, 24, 48}), 3, 1, 1) + ")";
      case 1: return "x = x + " + convolution(channels_, 3, 1, 1);
      case 2: return "x = " + convolution(pick({8, 32}), pick({1, 3, 5}), pick({1, 2}), 1);
      case 3: return "x = torch.silu(" + convolution(channels_, pick({3, 5}), pick({1, 2}), channels_) + ")";
      case 4: return "x = torch.max_pool2d(x, [3], [2], [1])";
      case 5: return "x = torch.softmax(x, " + std::to_string(pick({1, 2, 3})) + ") + x.mean([2, 3], True)";
      case 6: return "x = torch.scaled_dot_product_attention(x, x * 0.5, x + 1, None, 0.0, x.size(1) > 16)";
      case 7: return "x = torch.layer_norm(x, [x.size(3)], None, None, 1.0)";
      case 8: return "x = torch.dropout(x, 0.25, True) + torch.arange(x.numel()).view(x.size()) % 3";
      case 9: channels_ *= 2; return "x = torch.cat([x, x.tanh()], 1)";
      case 10: return "x = x.index_select(2, torch.arange(x.size(2)) // 2) - x.amax([1], True)";
      case 11: return "x = x.index_add(1, torch.arange(x.size(1)) // 2, x.sin())";
      case 12: return "x = x.transpose(2, 3).contiguous() * 0.5";
      case 13: return "x[:, 1:].add_(x.sum([1], True) * 0.125)";
      case 14: return "x = x + x.flip([2])[:, :, :, :1]";
      default:
        return fmt::format("x = torch.linear(x.permute([0, 2, 3, 1]), {}).permute([0, 3, 1, 2]) / {}",
                           weight({channels_, channels_}), 2 * channels_);
    }
  }

  std::mt19937& random_;
  int64_t channels_;
};

/// The result, and the argument after the call.
Value outcome(TestModule& module, const Value& argument) {
  const Value given = copy_of(argument);
  const Value result = module.call({given});
  return make_tuple_value({result, given});
}

TEST(LargeKernels, RandomNetworksMatchTheInterpreterOnAnyNumberOfThreads) {
  const char* const asked = std::getenv("RUSHLIGHT_SEEDS");
  const int seeds = asked != nullptr ? std::stoi(asked) : 60;
  int using_winograd = 0, with_scratch = 0, with_varying_sweeps = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    std::mt19937 random(seed);
    const Network network(random);
    const std::vector<EngineOptions> targets = compiled_targets();
    const EngineOptions target = with_winograd(targets[random() % targets.size()]);
    TestModule reference(network.source, network.weights, interpreted());
    TestModule alone(network.source, network.weights, finely_sliced(target, 1));
    TestModule shared(network.source, network.weights, finely_sliced(target, 3));
    const bool sizes_vary = seed % 3 == 0;
    for (int call = 0; call < (sizes_vary ? 6 : 3); ++call) {
      Shape sizes = network.sizes;
      if (sizes_vary) sizes[seed % 2 == 0 ? 0 : 2] += 1 + call;
      const Value x = exact_values(DType::F32, sizes, random);
      const Value got = outcome(alone, x);
      ASSERT_TRUE(indistinguishable(got, outcome(reference, x), 1e-4)) << seed << "\n" << network.source;
      ASSERT_TRUE(indistinguishable(outcome(shared, x), got)) << seed << "\n" << network.source;
    }
    if (shared.last().optimized_calls == 0) continue;
    const std::string graph = shared.graph();
    using_winograd += count_of(graph, "winograd") > 0 ? 1 : 0;
    with_scratch += count_of(graph, "per_thread") > 0 ? 1 : 0;
    with_varying_sweeps += count_of(graph, "steps=") > 0 && shared.calls_with_varying_sizes() > 0 ? 1 : 0;
  }
  EXPECT_GT(using_winograd, seeds / 20);
  EXPECT_GT(with_scratch, seeds / 4);
  EXPECT_GT(with_varying_sweeps, seeds / 10);
}

TEST(LargeKernels, LongProductsAreRightInBlocksAndInPanels) {
  std::mt19937 random(1);
  for (const Shape& sizes : {Shape{19, 6201, 70}, Shape{300, 3100, 64}, Shape{131, 600, 150}}) {
    const Value x = exact_values(DType::F32, {sizes[0], sizes[1]}, random);
    const Value y = exact_values(DType::F32, {sizes[1], sizes[2]}, random);
    EXPECT_GT(check_compiled(returning("x @ self.w + 0, x @ y + 0"), {x, y}, {{"w", y}}), 0);
  }
}

TEST(LargeKernels, DepthwiseConvolutionsAreRightWhereWindowsShareTheirLoads) {
  std::mt19937 random(3);
  for (const auto [taps, stride, dilation, width] :
       {std::array{3, 1, 1, 21}, {5, 2, 1, 30}, {3, 1, 2, 9}, {7, 3, 1, 40}}) {
    const Attributes weights{{"w", exact_values(DType::F32, {19, 1, taps, taps}, random)}};
    const std::string source = returning(fmt::format(
        "torch.conv2d(x.permute([0, 3, 1, 2]), self.w, None, [{}], [1], [{}], 19).relu()", stride, dilation));
    for (const EngineOptions& target : compiled_targets()) {
      TestModule module(source, weights, target);
      TestModule reference(source, weights, interpreted());
      for (int call = 0; call < 12; ++call) {
        const Value x = exact_values(DType::F32, {1, 8, width + std::max(call - 2, 0), 19}, random);
        ASSERT_TRUE(indistinguishable(module.call({x, x}), reference.call({x, x}))) << source << call;
      }
      EXPECT_GT(module.calls_with_varying_sizes(), 0);
    }
  }
}

TEST(LargeKernels, AttentionKeepsItsScoresToOneSlice) {
  std::mt19937 random(2);
  const std::string source = returning("(x @ y.mT).softmax(-1) @ y");
  const Values arguments{exact_values(DType::F32, {1, 8, 160, 16}, random),
                         exact_values(DType::F32, {1, 8, 160, 16}, random)};
  for (const EngineOptions& target : compiled_targets()) {
    TestModule module(source, {}, target);
    EXPECT_TRUE(indistinguishable(module.warm_up(arguments),
                                  TestModule(source, {}, interpreted()).call(arguments), 1e-4));
    EXPECT_THAT(module.graph(), HasSubstr("per_thread"));
    EXPECT_THAT(module.graph(), Not(HasSubstr("8, 160, 160")));
  }
}

class Winograd : public testing::Test {
 protected:
  std::mt19937 random{3};
  const Attributes weights{{"w", arbitrary_values({40, 32, 3, 3}, random)}};
  const std::string source =
      "def forward(self, x: Tensor):\n  return torch.conv2d(x * 2, self.w, None, [1], [1]).relu().amax([1]) "
      "/ 64\n";
  TestModule reference{source, weights, interpreted()};
};

TEST_F(Winograd, CoversEveryRemainderOfTiles) {
  for (const EngineOptions& target : compiled_targets()) {
    for (const int64_t side : {12, 13, 14, 15}) {
      const Values arguments{exact_values(DType::F32, {2, 32, side, 27 - side}, random)};
      TestModule module(source, weights, with_winograd(target));
      EXPECT_TRUE(indistinguishable(module.warm_up(arguments), reference.call(arguments), 1e-5));
      EXPECT_THAT(module.graph(), HasSubstr("winograd"));
      EXPECT_EQ(module.last().optimized_calls, 1);
    }
  }
}

TEST_F(Winograd, LeavesCountsExact) {
  const Value ones = tensor_of(DType::F32, {32, 32, 3, 3}, std::vector<double>(size_t{32} * 32 * 9, 1));
  const Value x = exact_values(DType::F32, {1, 32, 16, 16}, random);
  const std::string counting = returning("torch.conv2d((x > 3.9).float(), self.w, None, [1], [1]) + 0");
  TestModule module(counting, {{"w", ones}}, with_winograd());
  EXPECT_TRUE(indistinguishable(module.warm_up({x, x}),
                                TestModule(counting, {{"w", ones}}, interpreted()).call({x, x})));
  EXPECT_GT(module.last().kernel_launches, 0);
}

TEST_F(Winograd, IsOffByDefaultSoThatAResultDependsOnlyOnItsWindow) {
  const std::string plain =
      "def forward(self, x: Tensor):\n  return torch.conv2d(x, self.w, None, [1], [1])\n";
  const TensorRef x = tensor_of(DType::F32, {1, 32, 16, 16}, std::vector<double>(size_t{32} * 16 * 16));
  x->edit<float>()[5 * 16 + 6] = 1e20F;
  for (const EngineOptions& target : compiled_targets()) {
    TestModule module(plain, weights, target);
    const std::vector<double> results = numbers_of(module.warm_up({x}));
    EXPECT_EQ(module.last().interpreted_ops, 0);
    EXPECT_EQ(std::ssize(results) - std::ranges::count(results, 0.0), 40 * 3 * 3);
  }
}

TEST_F(Winograd, ALoopSharesOneCopyOfItsFilters) {
  const std::string loop =
      "def forward(self, x: Tensor):\n  for _ in range(3):\n    x = torch.conv2d(x, self.w, None, [1], "
      "[1])[:, :32].tanh()\n  return x\n";
  TestModule module(loop, weights, with_winograd());
  module.warm_up({exact_values(DType::F32, {1, 32, 16, 16}, random)});
  EXPECT_EQ(count_of(module.graph(), "kernel=\"winograd\""), 3);
  EXPECT_EQ(count_of(module.graph(), "Constant[value=<Tensor>]"), 2) << "the filters and the padding's zero";
  EXPECT_THAT(module.graph(), Not(HasSubstr("for [10368]"))) << "no padded image is copied whole";
}

TEST_F(Winograd, LeavesWhatIsNotFiniteToTheInterpreter) {
  const TensorRef x = exact_values(DType::F32, {1, 32, 16, 16}, random);
  TestModule module(source, weights, with_winograd());
  module.warm_up({x});
  ASSERT_THAT(module.graph(), HasSubstr("winograd"));
  for (const float odd : {INFINITY, -INFINITY, NAN}) {
    x->edit<float>()[5 * 16 + 6] = odd;
    EXPECT_TRUE(indistinguishable(module.call({x}), reference.call({x})));
  }
}

TEST(Sweeps, PrimeExtentsAreSharedOutToo) {
  std::mt19937 random(6);
  const Attributes weights{{"w", exact_values(DType::F32, {1009, 31}, random)}};
  const Values arguments{exact_values(DType::F32, {31}, random), exact_values(DType::F32, {10007}, random)};
  for (const char* expression :
       {"torch.linear(x, self.w) + 0", "y + torch.rand_like(y) + torch.arange(10007)"}) {
    TestModule module(returning(expression), weights, finely_sliced({}, 2));
    EXPECT_TRUE(
        indistinguishable(module.warm_up(arguments),
                          TestModule(returning(expression), weights, interpreted()).warm_up(arguments)));
    EXPECT_THAT(module.graph(), HasSubstr("threads=2"));
  }
}

TEST(Sweeps, AFailingSliceRaisesTheInterpretersErrorAndWritesNothing) {
  std::mt19937 random(4);
  TestModule module(returning("x.add_(x.index_select(0, y).exp())"), {}, finely_sliced({}, 2));
  const TensorRef x = exact_values(DType::F32, {64, 48}, random);
  const TensorRef rows = tensor_of(DType::I64, {64}, std::vector<double>(64, 1));
  module.warm_up({x, rows});
  ASSERT_THAT(module.graph(), HasSubstr("threads=2"));
  rows->edit<int64_t>()[63] = 64;
  const std::vector<double> before = numbers_of(x);
  EXPECT_THROW(module.call({x, rows}), Error);
  EXPECT_EQ(numbers_of(x), before);
}

#ifndef _WIN32
TEST(Sweeps, AForkedChildStartsThreadsOfItsOwn) {
  std::mt19937 random(5);
  TestModule module(returning("x.exp() + y"), {}, finely_sliced({}, 2));
  const Values arguments{exact_values(DType::F32, {4096}, random), exact_values(DType::F32, {4096}, random)};
  const Value wanted = module.warm_up(arguments);
  ASSERT_THAT(module.graph(), HasSubstr("threads=2"));
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(indistinguishable(module.call(arguments), wanted) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
#endif

}  // namespace
}  // namespace rushlight::core
