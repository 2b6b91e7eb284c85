// What the passes make of small programs, judged by the optimized graph and the counters.

#include <gmock/gmock.h>

#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

using testing::HasSubstr;
using testing::Not;

class Pipeline : public testing::Test {
 protected:
  Value matrix(const Shape& sizes = {4, 24}) { return exact_values(DType::F32, sizes, random_); }

  /// The optimized graph, after checking its results.
  static std::string optimized(const std::string& methods, const Values& arguments,
                               const Attributes& attributes = {}) {
    check_compiled(methods, arguments, attributes);
    TestModule module(methods, attributes);
    module.warm_up(arguments);
    return module.graph();
  }

 private:
  std::mt19937 random_{1};
};

TEST_F(Pipeline, CallsShapeArithmeticAndContainersFoldAway) {
  const std::string graph = optimized(R"(
def halves(self, x: Tensor) -> Dict[str, Tensor]:
  middle = x.size(1) // 2
  if middle * 2 != x.size(1):
    raise RuntimeError("odd")
  return {"left": x[:, :middle], "right": x[:, middle:]}
def forward(self, x: Tensor):
  parts = self.halves(x)
  return parts["left"] * parts["right"]
)",
                                      {matrix()});
  EXPECT_THAT(graph, Not(HasSubstr("aten::")));
  EXPECT_THAT(graph, Not(HasSubstr("prim::DictConstruct")));
  EXPECT_EQ(count_of(graph, "rl::Launch"), 1);
}

TEST_F(Pipeline, WorkOnWeightsAloneIsDoneOnce) {
  const std::string graph =
      optimized("def forward(self, x: Tensor):\n  return x * (self.w * self.w).sum([0])\n", {matrix()},
                {{"w", matrix()}});
  EXPECT_EQ(count_of(graph, "rl::Launch"), 1);
  EXPECT_THAT(graph, Not(HasSubstr("sum over")));
}

TEST_F(Pipeline, AProductGetsPackedWeightsAndItsEpilogue) {
  const std::string graph =
      optimized("def forward(self, x: Tensor):\n  return torch.relu(torch.linear(x, self.w, self.b))\n",
                {matrix()}, {{"w", matrix({40, 24})}, {"b", matrix({40})}});
  EXPECT_EQ(count_of(graph, "rl::Launch"), 1);
  EXPECT_THAT(graph, HasSubstr("in padded tiles"));
}

TEST_F(Pipeline, TemporariesThatNeverMeetShareTheArena) {
  const std::string graph = optimized(R"(
def forward(self, x: Tensor):
  for _ in range(6):
    x = (x @ self.w).sign()
  return x
)",
                                      {matrix()}, {{"w", matrix({24, 24})}});
  EXPECT_EQ(count_of(graph, "rl::ArenaSlot"), 5);
  EXPECT_EQ(count_of(graph, "rl::ArenaSlot[offset=0]"), 3);
  EXPECT_EQ(count_of(graph, "rl::Allocate"), 1);
}

TEST_F(Pipeline, WritingOneRowOfTheStateCopiesNoOther) {
  const std::string graph =
      optimized("def forward(self, x: Tensor):\n  self.state[2].add_(x[0])\n  return x + 1\n", {matrix()},
                {{"state", matrix({100, 24})}});
  EXPECT_THAT(graph, Not(HasSubstr("2400")));
  EXPECT_THAT(graph, HasSubstr("unshared"));
}

TEST_F(Pipeline, AWriteThroughAViewReachesLaterReadersOnly) {
  EXPECT_GT(check_compiled(R"(
def forward(self, x: Tensor):
  y = x * 2
  before = y + 1
  y.t()[1].zero_()
  return before, y + 1
)",
                           {matrix()}),
            0);
}

}  // namespace
}  // namespace rushlight::core
