#include <gmock/gmock.h>

#include "tests/backends/harness.h"
#include "tests/backends/matchers.h"

namespace rushlight::core {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string doubling = "def forward(self, x: Tensor):\n  return x * 2\n";

Value ones(int64_t count) { return tensor_of(DType::F32, {count}, std::vector<double>(count, 1)); }

TEST(Executor, TheCallAfterTheProfiledOnesIsOptimized) {
  TestModule module(doubling);
  for (int call = 0; call < 2; ++call) {
    EXPECT_THROW(module.graph(), Error);
    module.call({ones(2)});
    EXPECT_EQ(module.last().interpreted_ops, 1);
  }
  EXPECT_THAT(numbers_of(module.call({ones(2)})), ElementsAre(2, 2));
  EXPECT_EQ(module.last().interpreted_ops, 0);
  EXPECT_EQ(module.last().kernel_launches, 1);
  EXPECT_THAT(module.graph(), has_in_order({"prim::TypeCheck", "prim::If", "rl::Launch", "Fallback"}));
}

TEST(Executor, AFailedGuardFallsBackAndThenSpecializesAgain) {
  TestModule module(doubling);
  module.warm_up({ones(2)});
  EXPECT_THAT(numbers_of(module.call({ones(3)})), ElementsAre(2, 2, 2));
  EXPECT_EQ(module.last().guard_failures, 1);
  EXPECT_EQ(module.last().optimized_calls, 0);
  module.warm_up({ones(3)});
  EXPECT_EQ(module.versions(), 2);
  for (const int64_t count : {2, 3}) {
    module.call({ones(count)});
    EXPECT_EQ(module.last().optimized_calls, 1);
  }
}

TEST(Executor, PastTheCapTheInterpreterRuns) {
  EngineOptions options;
  options.max_versions = 2;
  TestModule module(doubling, {}, options);
  for (int64_t count = 1; count <= 5; ++count)
    EXPECT_EQ(numbers_of(module.warm_up({ones(count)})).size(), count);
  EXPECT_EQ(module.versions(), 2);
  EXPECT_EQ(module.last().interpreted_ops, 1);
}

TEST(Executor, AWrongGuessInTheMiddleWritesOnlyOnce) {
  TestModule module(R"(
def forward(self, x: Tensor):
  self.total.add_(1)
  if bool(x.sum() > 0):
    return x + self.total
  return x - self.total
)",
                    {{"total", ones(1)}});
  EXPECT_THAT(numbers_of(module.warm_up({ones(1)})), ElementsAre(5));
  EXPECT_EQ(module.last().optimized_calls, 1);
  EXPECT_THAT(numbers_of(module.call({tensor_of(DType::F32, {1}, {-1})})), ElementsAre(-6));
  EXPECT_EQ(module.last().guard_failures, 1);
}

TEST(Executor, AnErrorInAKernelIsTheInterpretersAndCompilesNothing) {
  TestModule module("def forward(self, x: Tensor):\n  self.total.add_(1)\n  return 6 // x\n",
                    {{"total", ones(1)}});
  module.warm_up({tensor_of(DType::I64, {1}, {2})});
  for (int call = 0; call < 4; ++call) {
    EXPECT_THAT([&] { module.call({tensor_of(DType::I64, {1}, {0})}); },
                testing::ThrowsMessage<Error>(HasSubstr("test.py")));
  }
  EXPECT_THAT(numbers_of(module.root().object().get(0)), ElementsAre(8));
  EXPECT_EQ(module.versions(), 1);
}

TEST(Executor, AListOfElementsCutsTheGraphIntoRegions) {
  TestModule module(R"(
def forward(self, x: Tensor):
  return x * len(annotate(List[float], (x * 2 - 1).tolist())) + 2
)");
  for (int call = 0; call < 4; ++call) module.call({ones(2)});
  EXPECT_THAT(numbers_of(module.call({ones(2)})), ElementsAre(4, 4));
  EXPECT_EQ(module.last().kernel_launches, 2);
  EXPECT_EQ(module.last().specialized_runs, 2);
}

TEST(Executor, ClonesShareVersionsUntilTheirWeightsDiffer) {
  TestModule module("def forward(self, x: Tensor):\n  return x + self.w\ndef grow(self):\n  self.w.add_(1)\n",
                    {{"w", ones(1)}});
  module.warm_up({ones(1)});
  const auto clone = module.clone();
  clone->call({ones(1)});
  EXPECT_EQ(clone->last().optimized_calls, 1);
  clone->call({}, "grow");
  EXPECT_THAT(numbers_of(clone->warm_up({ones(1)})), ElementsAre(3));
  EXPECT_THAT(numbers_of(module.call({ones(1)})), ElementsAre(2));
  EXPECT_EQ(module.last().guard_failures, 0);
}

TEST(Executor, ALongLoopTiersUpWithinOneCall) {
  TestModule module(
      "def forward(self, x: Tensor, n: int):\n  y = x\n  for trip in range(n):\n    y = y + x * 2\n  return "
      "y\n");
  EXPECT_THAT(numbers_of(module.call({ones(1), 1000})), ElementsAre(2001));
  EXPECT_EQ(module.last().kernel_launches, 1000 - Tuning().hot_loop_trips);
}

TEST(Executor, AVersionThatKeepsMissingIsTriedLast) {
  int failures = 0;
  EngineOptions options;
  options.dormant_misses = 4;
  options.on_event = [&](const std::string& kind, const std::string&) {
    failures += kind == "guard_failure" ? 1 : 0;
  };
  TestModule module(doubling, {}, options);
  module.warm_up({ones(2)});
  for (int call = 0; call < 20; ++call) module.call({ones(3)});
  EXPECT_EQ(failures, 4);
  EXPECT_EQ(module.misses(), 4);
  module.call({ones(2)});
  EXPECT_EQ(module.last().optimized_calls, 1);
}

TEST(Executor, AGuessThatKeepsFailingBecomesABranch) {
  TestModule module(
      "def forward(self, x: Tensor):\n  y = x * 2\n  if bool(y.sum() > 0):\n    return y + 1\n  return y - "
      "1\n");
  const auto call = [&](double sign) {
    EXPECT_THAT(numbers_of(module.call({tensor_of(DType::F32, {1}, {sign})})), ElementsAre(3 * sign));
  };
  for (const double sign : {1, 1, 1, -1, -1, -1}) call(sign);
  EXPECT_GT(module.misses(), 0);
  for (int round = 0; round < 100; ++round) call(round % 2 == 0 ? 1 : -1);
  EXPECT_EQ(count_of(module.graph(), "prim::If"), 2);
  EXPECT_EQ(module.last().specialized_runs, 1);
  EXPECT_EQ(module.misses(), 0);
  EXPECT_EQ(module.last().interpreted_ops, 0);
}

TEST(Executor, ClonesThatWriteTheSameAttributesShareVersionsAgain) {
  TestModule module("def forward(self, x: Tensor):\n  self.total.add_(x)\n  return self.total * self.w\n",
                    {{"total", ones(1)}, {"w", ones(1)}});
  const auto clone = module.clone();
  module.warm_up({ones(1)});
  clone->call({ones(1)});
  EXPECT_THAT(numbers_of(clone->call({ones(1)})), ElementsAre(3));
  EXPECT_EQ(clone->last().optimized_calls, 1);
  EXPECT_EQ(clone->versions(), 0);
}

TEST(Profile, CountsNoneAgainstPresentAndMergesTensorFacts) {
  EngineOptions options;
  options.profile_runs = 10;
  TestModule module("def forward(self, x: Tensor, scale: Optional[int]):\n  return x, scale is None\n", {},
                    options);
  module.call({ones(2), Value()});
  module.call({ones(3), 5});
  module.call({TensorRef(), Value()});
  EXPECT_THAT(module.graph("profiled"), HasSubstr("runs=3, none=2, present=1, value=5"));
  EXPECT_THAT(module.graph("profiled"),
              HasSubstr("runs=3, undefined=1, dtype=float32, sizes=varies, strides=[1]"));
}

}  // namespace
}  // namespace rushlight::core
