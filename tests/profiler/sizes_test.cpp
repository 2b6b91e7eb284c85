#include <gmock/gmock.h>

#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

using testing::HasSubstr;

/// Around the widths of vectors and tiles.
const std::vector<int64_t> changing_sizes{9, 20, 13, 2, 3, 7, 8, 15, 16, 17, 31, 32, 33, 64, 65, 100, 257};

Value result_or_error(TestModule& module, const Values& arguments) {
  try {
    return module.call(copy_of(arguments));
  } catch (const Error& error) {
    return error.what();
  }
}

/// Calls with an `x` of [n, 24] and a `y` of [2n + 1, 24], and compares with the interpreter.
std::unique_ptr<TestModule> run_sizes(const std::string& methods, const std::vector<int64_t>& sizes,
                                      const EngineOptions& target = {}) {
  std::mt19937 random(1);
  const Attributes weights{{"w", exact_values(DType::F32, {24, 24}, random)},
                           {"filters", exact_values(DType::F32, {5, 24, 3}, random)}};
  TestModule reference(methods, weights, interpreted());
  auto module = std::make_unique<TestModule>(methods, weights, target);
  for (const int64_t n : sizes) {
    const Values arguments{exact_values(DType::F32, {n, 24}, random),
                           exact_values(DType::F32, {2 * n + 1, 24}, random)};
    EXPECT_TRUE(
        indistinguishable(result_or_error(*module, arguments), result_or_error(reference, arguments), 1e-4))
        << target.isa << ", " << n << " rows\n"
        << methods;
  }
  return module;
}

TEST(VaryingSizes, OneVersionOfGeneratedCodeServesThemAll) {
  for (const char* expression :
       {"torch.tanh(x @ self.w) * 2", "x @ y.t()", "x.t() @ x", "torch.softmax(x @ y.t() * 0.125, -1) @ y",
        "x.mean([0]) + y.amax([0])", "torch.layer_norm(x, [24]).t().contiguous()", "torch.cat([x, y, x * 2])",
        "x[1:] - x[:-1]", "x.reshape([-1, 2, 3]).sum([1]) / x.size(0)",
        "torch.conv1d(y.t().unsqueeze(0), self.filters, None, [2], [1])",
        "y.index_select(0, torch.arange(x.size(0)) * 2)",
        "torch.zeros_like(y).index_add(0, torch.arange(x.size(0)) // 2, x)",
        "torch.dropout(x, 0.5, True) + torch.rand_like(y).sum([0])", "x[:, :0] * 2, y.sum([0])",
        "torch.ones([x.size(0), y.size(0)]).tril()"}) {
    for (const EngineOptions& target : compiled_targets()) {
      const auto module = run_sizes(returning(expression), changing_sizes, target);
      EXPECT_LE(module->versions(), 2) << expression;
      EXPECT_GE(module->calls_with_varying_sizes(), changing_sizes.size() - 4) << expression;
      EXPECT_EQ(module->last().interpreted_ops, 0) << expression;
    }
  }
}

TEST(VaryingSizes, SizesThatEachStayAWhileGetAFewExactVersionsFirst) {
  std::vector<int64_t> sizes;
  for (const int64_t n : changing_sizes) sizes.insert(sizes.end(), 4, n);
  EXPECT_EQ(run_sizes(returning("x * 2"), sizes)->versions(), Tuning().static_versions + 1);
}

TEST(VaryingSizes, StateThatIsEmptiedAtEachChangeStillVaries) {
  TestModule module(R"(
def forward(self, x: Tensor):
  if self.state.dim() == 1:
    self.state = torch.zeros_like(x)
  self.state = self.state + x
  return self.state * 2
def reset(self):
  self.state = torch.zeros([0])
)",
                    {{"state", Tensor::empty(DType::F32, {0})}});
  std::mt19937 random(1);
  uint64_t before = 0;
  for (const int64_t n : changing_sizes) {
    module.call({}, "reset");
    before = module.counters().optimized_calls;
    for (int call = 0; call < 6; ++call) module.call({exact_values(DType::F32, {n, 3}, random)});
  }
  EXPECT_EQ(module.counters().optimized_calls - before, 6) << module.graph();
}

TEST(VaryingSizes, ZeroAndAOneThatChangesTheRankAreLeftToOtherVersions) {
  const auto module = run_sizes(returning("x.squeeze(0) + y[1:].sum([0])"), {5, 6, 7, 1, 0, 8});
  EXPECT_EQ(module->counters().guard_failures, 2);
  EXPECT_EQ(module->last().optimized_calls, 1);
}

TEST(VaryingSizes, ABranchOrAnErrorThatDependsOnOneIsChecked) {
  for (const char* expression : {"x * 2 if x.size(0) < 40 else x * 3", "x[4] + y[:20].sum([0])",
                                 "x + self.w[:x.size(0)]", "x.view([2, -1, 24]) * 2"})
    EXPECT_GT(run_sizes(returning(expression), {10, 20, 14, 12, 2, 3, 24, 26, 64, 66, 68, 70, 16})
                  ->calls_with_varying_sizes(),
              1)
        << expression;
}

TEST(VaryingSizes, AnIntThatKeepsChangingIsTakenForOne) {
  for (const char* body :
       {"return torch.ones([n, 3]) * x[0]", "return x[:n] * 2", "return x[n] + x[n - 1:].sum([0])",
        "x[n].mul_(2)\n  return x.sum([0])", "x[n:n + 2] = x[:2] + 1\n  return x",
        "return x.narrow(0, n, 3).clone(), x.roll([n], [0])"}) {
    const std::string methods = std::string("def forward(self, x: Tensor, n: int):\n  ") + body + "\n";
    TestModule reference(methods, {}, interpreted());
    TestModule module(methods);
    std::mt19937 random(1);
    for (const int64_t n : {17, 12, 21, 13, 14, 15, 0, 1, 2, 3, 37, 38, 39, 40, 41, -1, -2, -39, -41, 16}) {
      const Values mine{exact_values(DType::F32, {40, 3}, random), n};
      const Values theirs = copy_of(mine);
      const auto outcome = [](TestModule& called, const Values& arguments) -> Value {
        try {
          return make_list({called.call(arguments), arguments[0]});
        } catch (const Error& error) {
          return error.what();
        }
      };
      EXPECT_TRUE(indistinguishable(outcome(module, mine), outcome(reference, theirs))) << n << "\n"
                                                                                        << methods;
    }
    EXPECT_GT(module.calls_with_varying_sizes(), 4) << methods;
  }
}

TEST(VaryingSizes, GradientsFollowWritesThatOverlapOnlyAtSomeSizes) {
  const auto module = run_sizes(R"(
def forward(self, x: Tensor, y: Tensor):
  x = x.detach().requires_grad_()
  made = torch.zeros_like(x)
  made[:4] = x[:4] * 2
  made[-4:] = x[:4] * 3
  made.sum().backward()
  return x.grad
)",
                                {20, 30, 25, 9, 8, 7, 6, 5, 4});
  EXPECT_GT(module->calls_with_varying_sizes(), 4);
}

TEST(VaryingSizes, GradientsCrossACut) {
  const auto module = run_sizes(R"(
def forward(self, x: Tensor, y: Tensor):
  x = x.detach().requires_grad_()
  first = torch.cat([(x @ self.w).tanh()[1:], x.t().contiguous().t() / x.size(0)]) * y[0]
  cut = annotate(List[float], y[0].tolist())
  (first * first).mean().backward()
  return x.grad
)",
                                {9, 20, 13, 14, 18, 40, 41, 7, 3, 16, 17, 33, 100});
  EXPECT_GT(module->calls_with_varying_sizes(), 25) << module->graph();
  EXPECT_LE(module->versions(), 6);
}

TEST(VaryingSizes, WorkThatDependsOnOneIsCutOut) {
  const auto module = run_sizes(returning("torch.stack((x * 2).unbind(0)[::-1], 1) + 1"),
                                {3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
  EXPECT_THAT(module->graph(), HasSubstr("depends on a size that varies"));
  EXPECT_GT(module->calls_with_varying_sizes(), 8);
}

}  // namespace
}  // namespace rushlight::core
