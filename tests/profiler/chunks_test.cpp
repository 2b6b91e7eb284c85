#include <gmock/gmock.h>

#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

using testing::HasSubstr;

EngineOptions in_small_chunks() {
  EngineOptions options;
  options.chunk_trips = 16;
  return options;
}

/// Calls with an `x` of [length, 6] and a `y` of [6], and compares with the interpreter.
std::unique_ptr<TestModule> run_lengths(const std::string& body, const Shape& lengths) {
  std::mt19937 random(1);
  const std::string source = "def forward(self, x: Tensor, y: Tensor):\n  n = x.size(0)\n" + body;
  const Attributes attributes{{"w", exact_values(DType::F32, {6, 6}, random)},
                              {"u", exact_values(DType::F32, {24, 6}, random)},
                              {"table", exact_values(DType::F32, {400, 6}, random)}};
  TestModule reference(source, attributes, interpreted());
  auto module = std::make_unique<TestModule>(source, attributes, in_small_chunks());
  for (const int64_t length : lengths) {
    const Values arguments{exact_values(DType::F32, {length, 6}, random),
                           exact_values(DType::F32, {6}, random)};
    EXPECT_TRUE(indistinguishable(outcome(*module, arguments), outcome(reference, arguments), 1e-4))
        << length << "\n"
        << source;
  }
  return module;
}

const Shape changing_lengths{300, 301, 290, 0,   1,   5,   16,  17,  33,  330,
                             311, 320, 320, 320, 320, 320, 320, 320, 320, 320};

TEST(Chunks, OneRegionServesLoopsOfEveryLength) {
  for (const char* body : {
           "  outs = [y]\n  for t in range(n):\n    y = torch.tanh(y @ self.w / 16 + x[t])\n    "
           "outs.append(y)\n"
           "  return torch.stack(outs), torch.cat(outs), torch.stack(outs, -2), torch.stack(outs, 1)",
           "  rows = x.unbind(0)\n  outs = [y]\n  for row in rows:\n    y = y * 0.5 + row\n    outs += [y, "
           "row]\n  return "
           "outs",
           "  for t in range(1, n):\n    x[t] = x[t - 1] * 0.5 + x[t]\n  return x",
           "  z = x.t().clone()\n  for t in range(n):\n    y = y * 0.5 + z[:, n - 1 - t]\n    z[1:, n - 1 - "
           "t] = y[1:]\n  return z",
           "  for t in range(n):\n    y = y * 0.5 + self.table[t] * float(t) / 256 + x[t:t + 1].sum()\n  "
           "return y",
           "  for t in range(n):\n    y = torch.dropout(y, 0.5, True) * 0.25 + 1\n  return y",
           "  h = y.view([1, 1, 6])\n  return torch.lstm(x.unsqueeze(1), [h, h], [self.u / 8, self.u / 4], "
           "False, 1, 0.0, False, False, False)",
           "  for t in range(n):\n    if n > 310:\n      y = y * 0.5 + x[t]\n    else:\n      y = y * 0.5 - "
           "x[t]\n  return y",
       }) {
    const auto module = run_lengths(body, changing_lengths);
    EXPECT_THAT(module->graph(), HasSubstr("rl::end_chunk")) << body;
    EXPECT_GE(module->last().specialized_runs, 320 / 16 - 1) << body;
    EXPECT_LE(module->last().specialized_runs, 320 / 16 + 24) << body;
  }
}

TEST(Chunks, IndicesOutOfRangeBehaveAsInTheInterpreter) {
  for (const char* body : {
           "  for t in range(n + n % 2):\n    x[t].add_(y)\n  return x",
           "  for t in range(n):\n    y = y * 0.5 + x[t - 40]\n  return y",
           "  for t in range(n):\n    y = y * 0.5 + x[3 * t:3 * t + 5].sum([0])\n  return y",
           "  for t in range(n):\n    y = y * 0.5 + x[2:t].sum([0]) / 64 + x[t:7].sum([0])\n  return y",
           "  for t in range(n):\n    y = y * 0.5 + self.table[t + 80]\n    self.w.add_(1)\n  return y",
       }) {
    EXPECT_THAT(run_lengths(body, changing_lengths)->graph(), HasSubstr("rl::chunk_window")) << body;
  }
}

TEST(Chunks, ASliceThatGrowsMakesNoVersionsPileUp) {
  const auto module =
      run_lengths("  for t in range(n):\n    y = y * 0.5 + x[0:t + 1].mean([0])\n  return y", Shape(10, 700));
  EXPECT_LE(module->versions(), 6);
  EXPECT_EQ(module->last().guard_failures, 0);
}

TEST(Chunks, LoopsThatWouldNoticeAreLeftAlone) {
  for (const char* body : {
           "  outs = [y]\n  for t in range(n):\n    outs.append(outs[-1] * 0.5 + x[t])\n  return outs",
           "  outs = [y]\n  same = [outs]\n  for t in range(n):\n    outs.append(x[t] + len(same[0]))\n  "
           "return outs",
           "  z = x.clone()\n  for t in range(n):\n    y = y * 0.5 + z[t].sum()\n    "
           "z.unsqueeze_(1).squeeze_(1)\n  return y",
           "  for t in range(n):\n    y = y * 0.5 + self.table[t]\n    self.table = self.table * 0.5\n  "
           "return y",
           "  for t in range(n):\n    y = y * 0.5 + x[t]\n    if t == 100:\n      break\n  return y",
       }) {
    EXPECT_THAT(run_lengths(body, changing_lengths)->graph(), testing::Not(HasSubstr("rl::end_chunk")))
        << body;
  }
}

TEST(Chunks, TheResultsOfManyTripsAreJoinedAsAFewAre) {
  std::mt19937 random(2);
  for (const Shape& sizes : {Shape{1}, Shape{3}, Shape{1, 1}, Shape{2, 1, 3}, Shape{2, 3}}) {
    Values parts;
    while (parts.size() < 40) parts.emplace_back(exact_values(DType::I16, sizes, random));
    for (int64_t dim = -std::ssize(sizes); dim <= std::ssize(sizes); ++dim) {
      // The interpreter joins them at once, and compiled code one by one.
      EXPECT_GT(
          check_compiled(
              fmt::format(
                  "def forward(self, xs: List[Tensor]):\n  return torch.stack(xs, {}), torch.cat(xs, {})\n",
                  dim, dim - 1 < -std::ssize(sizes) ? dim : dim - 1),
              {make_list(parts)}),
          0);
    }
  }
}

}  // namespace
}  // namespace rushlight::core
