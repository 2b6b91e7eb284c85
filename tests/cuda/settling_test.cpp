// Sizes that vary, sizes from data and loops, on a GPU.

#include <gmock/gmock.h>

#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

class GpuSettling : public testing::Test {
 protected:
  Value exact(const Shape& sizes) { return exact_values(DType::F32, sizes, random_); }

  /// Calls it with a size that keeps changing, and last with a much larger one. Returns the graph that those
  /// run.
  std::string settled(const std::string& source, const std::function<Values(int64_t)>& arguments_for,
                      const Attributes& attributes = {}) {
    TestModule reference(source, attributes, interpreted());
    TestModule module(source, attributes, compiled_targets()[0]);
    for (int64_t call = 0; call < 18; ++call) {
      const Values arguments = arguments_for(call == 17 ? 150 : 20 + call * 7 % 19);
      EXPECT_TRUE(indistinguishable(module.call(arguments), reference.call(arguments), 2e-5))
          << "call " << call;
      if (call >= 12) {
        EXPECT_EQ(module.last().interpreted_ops, 0) << "call " << call << "\n" << module.graph();
      }
    }
    EXPECT_EQ(module.counters().host_fallbacks, 0);
    return module.graph();
  }

  std::mt19937 random_{1};
};

TEST_F(GpuSettling, StridedConvolutionsFoldTheirPaddingAtAnySize) {
  const std::string graph = settled(
      returning("torch.conv2d(torch.conv2d(x, y, None, [2, 2], [1, 1]).relu(), y, None, [1, 1], [1, 1])"),
      [&](int64_t n) {
        return Values{exact({1, 16, 3 + n % 7, n}), exact({16, 16, 3, 3})};
      });
  EXPECT_EQ(count_of(graph, "kernel=\"copy\""), count_of(graph, "rl::Replay")) << graph;
}

TEST_F(GpuSettling, RowsAndAttention) {
  settled(returning("torch.layer_norm(x, [24]).softmax(2), torch.scaled_dot_product_attention(x, y, y), (x @ "
                    "y.transpose(2, 3)).softmax(3)"),
          [&](int64_t n) {
            return Values{exact({1, 2, n, 24}), exact({1, 2, n + 20, 24})};
          });
}

TEST_F(GpuSettling, ALengthThatVariesIsNeverLeftToOneWarp) {
  EXPECT_THAT(settled(returning("x.sum()"),
                      [&](int64_t n) {
                        return Values{exact({n}), exact({})};
                      }),
              testing::HasSubstr("rl::Replay[launches=2]"));
  EXPECT_THAT(settled(returning("x.cumsum(0)"),
                      [&](int64_t n) {
                        return Values{exact({n / 4}), exact({})};
                      }),
              testing::HasSubstr("rl::Replay[launches=2]"));
}

TEST_F(GpuSettling, ANeighbourListChangesAtEveryStep) {
  settled(R"(
def forward(self, x: Tensor):
  apart = x[:, None] - x[None]
  pairs = ((apart * apart).sum([2]) < 9).nonzero()
  messages = (x[pairs[:, 0]] - x[pairs[:, 1]]).abs()
  return torch.zeros_like(x).index_add(0, pairs[:, 0], messages), messages.sort(0)[0].cumsum(0)
)",
          [&](int64_t n) {
            return Values{exact({n, 3})};
          });
}

TEST_F(GpuSettling, ARecurrenceIsOneReplayWhetherItsBodyIsSmallOrLarge) {
  for (const int64_t width : {8, 700}) {
    const std::string graph = settled(R"(
def forward(self, x: Tensor):
  state = torch.zeros_like(x[0])
  states: List[Tensor] = []
  for step in range(x.size(0)):
    state = (state * 0.5 + x[step] + (self.w @ state[:self.w.size(1)]).sign()).round()
    states.append(state)
  return torch.stack(states)
)",
                                      [&](int64_t n) {
                                        return Values{exact({n / 4, width})};
                                      },
                                      {{"w", exact({width, std::min<int64_t>(width, 400)})}});
    EXPECT_EQ(count_of(graph, "rl::Replay"), 1) << graph;
    EXPECT_EQ(count_of(graph, "prim::Loop"), 0) << graph;
  }
}

TEST_F(GpuSettling, BranchesAndLoopsOnData) {
  settled(R"(
def forward(self, x: Tensor):
  while bool(x.abs().max() > 1):
    if bool(x.sum() > 0):
      x = x / 2
    else:
      x = -x / 4
  return x + 0
)",
          [&](int64_t n) { return Values{exact({n})}; });
}

}  // namespace
}  // namespace rushlight::core
