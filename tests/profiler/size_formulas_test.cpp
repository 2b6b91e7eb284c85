#include <gmock/gmock.h>

#include <functional>

#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

using ArgumentsFor = std::function<Values(int64_t size, std::mt19937& random)>;

/// Three sizes that make the first version general, and then every size in [first, last].
Shape all_sizes(int64_t first, int64_t last) {
  Shape sizes{37, 50, 44};
  for (int64_t size = first; size <= last; ++size) sizes.push_back(size);
  return sizes;
}

Values rows_of_six(int64_t rows, std::mt19937& random) {
  return {exact_values(DType::F32, {rows, 6}, random)};
}

/// Compares each call with the interpreter's, and checks that one version ran all but the profiled ones.
void expect_one_version(const std::string& methods, const Attributes& attributes, const Shape& sizes,
                        const ArgumentsFor& arguments_for, double tolerance = 0) {
  SCOPED_TRACE(methods);
  for (const EngineOptions& target : compiled_targets()) {
    TestModule reference(methods, attributes, interpreted());
    TestModule module(methods, attributes, target);
    std::mt19937 random(1);
    for (const int64_t size : sizes) {
      const Values arguments = arguments_for(size, random);
      ASSERT_TRUE(indistinguishable(outcome(module, arguments), outcome(reference, arguments), tolerance))
          << target.isa << ", size " << size;
      if (std::cmp_less_equal(module.counters().calls, target.profile_runs)) continue;
      ASSERT_EQ(module.last().optimized_calls, 1) << "size " << size << "\n" << module.graph();
      ASSERT_EQ(module.last().interpreted_ops, 0) << "size " << size << "\n" << module.graph();
    }
    EXPECT_EQ(module.versions(), 1) << module.graph();
    EXPECT_EQ(module.counters().guard_failures, 0);
  }
}

std::string of_x(const std::string& expression) {
  return "def forward(self, x: Tensor):\n  return " + expression + "\n";
}

TEST(SizeFormulas, ADeepStridedStackIsOneVersion) {
  std::mt19937 weights(2);
  expect_one_version(
      R"(
def forward(self, x: Tensor):
  a = torch.conv2d(x, self.w, None, [2], [1]).tanh()
  b = torch.max_pool2d(a, [3], [2], [1])
  c = torch.conv2d(b, self.w, None, [2], [1]).tanh()
  d = torch.avg_pool2d(c, [2], [2], [0], True)
  e = torch.upsample_nearest2d(d, None, [2., 2.])
  f = torch.upsample_bilinear2d(e, b.size()[2:], False, None) + b
  return torch.conv2d(f, self.w, None, [3], [1])
)",
      {{"w", exact_values(DType::F64, {4, 4, 3, 3}, weights)}}, all_sizes(33, 70),
      [](int64_t size, std::mt19937& random) {
        return Values{exact_values(DType::F64, {1, 4, size, 71 + size * 7 % 32}, random)};
      },
      1e-9);
}

TEST(SizeFormulas, AStreamingConvolutionServesBlocksFromOneUp) {
  std::mt19937 weights(2);
  expect_one_version(
      R"(
def forward(self, x: Tensor):
  joined = torch.cat([self.history, x], 2)
  self.history.copy_(joined[:, :, -4:])
  return torch.conv1d(joined, self.w, None, [1], [0], [2]).relu() + x
)",
      {{"w", exact_values(DType::F32, {8, 8, 3}, weights)},
       {"history", exact_values(DType::F32, {1, 8, 4}, weights)}},
      all_sizes(1, 70), [](int64_t size, std::mt19937& random) {
        return Values{exact_values(DType::F32, {1, 8, size}, random)};
      });
}

TEST(SizeFormulas, SlicesThatAreClampedNeedNoGuard) {
  for (const char* expression : {"x[:100] * 2", "x[-5:] * 2", "x[:100], x[-5:], x * 2", "x[::3].sum([0])"})
    expect_one_version(of_x(expression), {}, all_sizes(1, 110), rows_of_six);
}

TEST(SizeFormulas, ChunksFollowAnySizeThatGivesAsMany) {
  expect_one_version(of_x("[part * 2 for part in x.chunk(2)]"), {}, all_sizes(2, 40), rows_of_six);
  expect_one_version(of_x("[part * 2 for part in x.chunk(3)]"), {}, all_sizes(5, 40), rows_of_six);
  expect_one_version(of_x("[part * 2 for part in x.tensor_split(3)]"), {}, all_sizes(3, 40), rows_of_six);
}

TEST(SizeFormulas, TracedArithmeticStaysAFormula) {
  expect_one_version(R"(
def forward(self, x: Tensor):
  rows = ops.prim.NumToTensor(x.size(0))
  half = torch.div(torch.add(rows, 1), 2, rounding_mode="floor")
  third = torch.div(rows, 3, rounding_mode="trunc")
  flat = x.view([int(torch.mul(rows, 2)), 3])
  return flat.narrow(0, int(third), int(torch.sub(torch.mul(half, 2), third))) * 2
)",
                     {}, all_sizes(2, 40), rows_of_six);
}

TEST(SizesFromData, StayInsideOneRegion) {
  for (const char* expression :
       {"(x > 0).nonzero() * 2", "x[x > 0].exp()", "x[x[:, 0] > 0].sum([0])",
        "torch.masked_select(x, x < 1) + 1", "torch._unique2(x, True, True, True)",
        "torch.unique_consecutive(x.round(), True, True)", "x.repeat_interleave(x[:, 0].abs().long(), 0) * 2",
        "torch.ones([int(x.abs().sum()), 2]) * x[0, 0]", "x[:int((x[:, 0] > 0).sum())] * 2",
        "x[x > 0].sum() + x[x < 0].sum()", "x[x > -3][x[x > -3] > 0] * 2"}) {
    expect_one_version(of_x(expression), {}, Shape(12, 40), rows_of_six);
    expect_one_version(of_x(expression), {}, all_sizes(30, 45), rows_of_six);
  }
}

TEST(SizesFromData, GradientsCrossThemInsideTheRegion) {
  for (const char* picked : {"y[y > 0]", "y.masked_select(x < 1)", "y[(x[:, 0] > 0).nonzero()[:, 0]]",
                             "y.repeat_interleave(x[:, 0].abs().long(), 0)"}) {
    const std::string methods = fmt::format(R"(
def forward(self, x: Tensor):
  leaf = x.detach().requires_grad_()
  y = leaf * 2
  return torch.autograd.grad([{}.square().sum()], [leaf])
)",
                                            picked);
    expect_one_version(methods, {}, Shape(12, 40), rows_of_six);
    expect_one_version(methods, {}, all_sizes(30, 45), rows_of_six);
  }
}

/// Sixteen numbers, of which this many are positive.
Values with_positives(int64_t count) {
  std::vector<double> numbers(16, -1);
  for (int64_t index = 0; index < count; ++index) numbers[index * 5 % 16] = static_cast<double>(index + 1);
  return {tensor_of(DType::F32, {16}, numbers)};
}

TEST(SizesFromData, OneThatIsSometimesZeroSettles) {
  for (const char* expression :
       {"x[x > 0] * 2", "x[x > 0].sum() + x", "(x > 0).nonzero().t().contiguous()"}) {
    for (const int period : {2, 5}) {
      TestModule reference(of_x(expression), {}, interpreted());
      TestModule module(of_x(expression));
      Counters settled;
      uint64_t versions = 0;
      for (int call = 0; call < 2600; ++call) {
        if (call == 2500) std::tie(settled, versions) = std::pair(module.counters(), module.versions());
        const Values arguments = with_positives(call % period == 0 ? 0 : 1 + call % 13);
        ASSERT_TRUE(indistinguishable(outcome(module, arguments), outcome(reference, arguments))) << call;
      }
      SCOPED_TRACE(fmt::format("{}, every {} calls\n{}", expression, period, module.graph()));
      EXPECT_EQ(module.versions(), versions);
      EXPECT_EQ(module.counters().optimized_calls - settled.optimized_calls, 100);
    }
  }
}

TEST(SizesFromData, AGuardThatFailsInTheMiddleLeavesNothingBehind) {
  const std::string methods = R"(
def forward(self, x: Tensor):
  self.total.add_(torch.rand([16]))
  self.count = self.count + 1
  x.mul_(2)
  picked = x[x > 0]
  self.total.mul_(0.5)
  return picked.view([2, -1]) + picked[3] + torch.rand([1])
)";
  const Attributes attributes{{"total", with_positives(3)[0]}, {"count", 0}};
  TestModule reference(methods, attributes, interpreted());
  TestModule module(methods, attributes);
  module.generator() = reference.generator();
  for (const int64_t count : {6, 8, 10, 12, 8, 6, 7, 8, 2, 10, 0, 12, 14}) {
    const Values arguments = with_positives(count);
    EXPECT_TRUE(indistinguishable(outcome(module, arguments), outcome(reference, arguments))) << count;
    EXPECT_EQ(module.generator().offset, reference.generator().offset) << count;
  }
  EXPECT_GE(module.counters().guard_failures, 3);
  EXPECT_EQ(module.last().optimized_calls, 1);
  EXPECT_EQ(module.last().interpreted_ops, 0) << module.graph();
}

TEST(Versions, OneThatIsUnusedGivesWay) {
  EngineOptions options;
  options.max_versions = 2;
  TestModule module(of_x("x * 2"), {}, options);
  const auto call = [&](DType dtype, int times) {
    for (int time = 0; time < times; ++time)
      EXPECT_THAT(numbers_of(module.call({tensor_of(dtype, {2}, {1, 2})})), testing::ElementsAre(2, 4));
    return module.last().optimized_calls;
  };
  EXPECT_EQ(call(DType::F32, 5), 1);
  EXPECT_EQ(call(DType::F64, 5), 1);
  EXPECT_EQ(call(DType::I64, 5), 0);
  for (int turn = 0; turn < 40; ++turn) {
    EXPECT_EQ(call(DType::F64, 1), 1);
    call(DType::I64, 1);
  }
  EXPECT_EQ(call(DType::I64, 1), 1) << module.graph();
  EXPECT_EQ(call(DType::F32, 1), 0);
}

TEST(Versions, AGeneralOneAbsorbsTheExactOnes) {
  TestModule module(of_x("x * 2"));
  std::mt19937 random(1);
  for (const int64_t rows : {5, 6, 7, 8}) module.warm_up(rows_of_six(rows, random));
  ASSERT_EQ(module.versions(), Tuning().static_versions + 1);
  const uint64_t before = module.calls_with_varying_sizes();
  for (const int64_t rows : {5, 6, 7, 8, 9}) module.call(rows_of_six(rows, random));
  EXPECT_EQ(module.calls_with_varying_sizes() - before, 5);
  EXPECT_EQ(module.misses(), 0);
}

TEST(RaggedSweeps, GiveTheSameBitsOnAnyNumberOfThreads) {
  for (const char* expression :
       {"torch.softmax(x @ x.t() * 0.1, -1) @ x", "torch.layer_norm(x @ self.w, [48]).tanh()",
        "x[:, 1:].exp().sin()",
        "torch.conv1d(x.t().unsqueeze(0), self.w.view([16, 48, 3]), None, [2], [1]).tanh()"}) {
    for (EngineOptions options : compiled_targets()) {
      std::mt19937 random(1);
      const Attributes weights{{"w", exact_values(DType::F32, {48, 48}, random)}};
      options.slice_bytes = 2048;
      options.slice_cycles = 200;
      TestModule reference(of_x(expression), weights, interpreted());
      TestModule alone(of_x(expression), weights, options);
      options.threads = 2;
      TestModule shared(of_x(expression), weights, options);
      for (const int64_t rows : {150, 170, 131, 2, 3, 7, 16, 17, 47, 64, 97, 129, 255, 401}) {
        const Values arguments{exact_values(DType::F32, {rows, 48}, random)};
        const Value result = shared.call(arguments);
        ASSERT_TRUE(indistinguishable(result, alone.call(arguments))) << expression << ", " << rows;
        ASSERT_TRUE(indistinguishable(result, reference.call(arguments), 1e-4)) << expression << ", " << rows;
      }
      EXPECT_EQ(shared.calls_with_varying_sizes(), 12) << expression;
      EXPECT_THAT(shared.graph(), testing::ContainsRegex("rl::Sweep.*n0.*threads=2")) << expression;
    }
  }
}

}  // namespace
}  // namespace rushlight::core
