#include <gmock/gmock.h>

#include "interpreter/machine.h"
#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Writes to `x`, of 12 by 6, and to the attribute `table`, of 4 by 12 by 6. The indices `at` repeat, `once`
/// do not, and `rows` has a row for each.
constexpr const char* partial_writes[] = {
    "x.index_copy_(0, once, rows)",
    "x.index_add_(0, at, rows, alpha=2)",
    "x.index_fill_(0, at - 12, 3)",
    "x.t().index_add_(1, at, rows.t())",
    "x.scatter_(0, once[:, None].expand([3, 6]), rows)",
    "x.scatter_add_(0, at[:, None].expand([3, 2]), rows)",
    "x.scatter_reduce_(0, at[:, None], rows, 'amax', include_self=False)",
    "x.index_reduce_(0, at, rows, 'prod')",
    "x.index_put_([at], rows, True)",
    "x[once] = x[:3]",
    "x[1:3] = x[2:4]",
    "x[::5, 1] = rows[0, 0]",
    "for i in range(12):\n    x[i] = x[i - 1] + rows[0]",
    "self.table[2].index_copy_(0, once, rows)",
    "self.table[:, once] = rows",
    "self.table[once % 4, :, at % 6] = x[:, 0]",
    "self.table[1:3, 2:].transpose(0, 2).index_put_([at % 6, at % 10], rows[:, :2], True)",
    "self.table[0, 3] = x[1]\n  x.index_add_(0, at, rows)\n  self.table[0, 3] += x[1]\n  x[1] = rows[2]",
    // As a decomposed .pt2 has them.
    "x.copy_(torch.index_put(x, [once], rows))",
    "x.copy_(x.scatter_add(0, at[:, None], rows).select_scatter(rows[0], 0, 7))",
    "x.copy_(x.slice_scatter(rows, 0, 2, 5))",
    "x.copy_(x.flatten().index_add(0, at, rows[:, 0]).view([12, 6]))",
    "self.table.copy_(self.table.select_scatter(self.table[1].index_copy(0, once, rows), 0, 1))",
    "row = self.table[1].slice_scatter(rows, 0, 2, 5)\n"
    "  self.table.copy_(torch.where(torch.arange(4).view([4, 1, 1]) == 1, row.expand([4, 12, 6]), "
    "self.table))",
};

class UndoLogTest : public testing::Test {
 protected:
  /// After the write come a kernel that can fail, a guard on data, and effects that cannot be undone.
  static std::string program_with(std::string_view write) {
    return fmt::format(R"(
def forward(self, x: Tensor, rows: Tensor, at: Tensor, once: Tensor, late: Tensor):
  {}
  seen = x[late] + self.table[1][late].cumsum(0)
  if bool(late.sum() > 20):
    return seen
  self.total.add_(seen.sum(0))
  self.calls += 1
  return seen * 2
)",
                       write);
  }

  static Value ints(const std::vector<double>& numbers) {
    return tensor_of(DType::I64, {std::ssize(numbers)}, numbers);
  }

  Values arguments(const std::vector<double>& at = {5, 1, 5}, const std::vector<double>& late = {1, 5}) {
    return {exact_values(DType::F32, {12, 6}, random_), exact_values(DType::F32, {3, 6}, random_), ints(at),
            ints({7, 1, 2}), ints(late)};
  }

  /// Runs a program in the interpreter and for a target, in step.
  struct Pair {
    Pair(const std::string& program, const Attributes& attributes, const EngineOptions& target)
        : reference(program, attributes, interpreted()), module(program, attributes, target) {}
    testing::AssertionResult agrees_on(const Values& given) {
      return indistinguishable(outcome(module, given), outcome(reference, given), 1e-5);
    }
    TestModule reference, module;
  };

  std::unique_ptr<Pair> warmed_up(std::string_view write, const EngineOptions& target) {
    auto pair = std::make_unique<Pair>(program_with(write), attributes_, target);
    for (int call = 0; call < 5; ++call) EXPECT_TRUE(pair->agrees_on(arguments()));
    EXPECT_EQ(pair->module.last().specialized_runs, 1) << pair->module.graph();
    EXPECT_EQ(pair->module.last().interpreted_ops, 0) << pair->module.graph();
    return pair;
  }

  std::mt19937 random_{1};
  Attributes attributes_{{"table", exact_values(DType::F32, {4, 12, 6}, random_)},
                         {"total", exact_values(DType::F32, {6}, random_)},
                         {"calls", 0}};
};

TEST_F(UndoLogTest, EachGuardAndKernelMayFailInTurn) {
  EngineOptions target = compiled_targets().at(0);
  target.fault_injector = std::make_shared<FaultInjector>();
  target.late_misses = 1000;
  for (const char* write : partial_writes) {
    SCOPED_TRACE(write);
    const std::unique_ptr<Pair> pair = warmed_up(write, target);
    int points = 0;
    for (; !target.fault_injector->is_armed(); ++points) {
      target.fault_injector->fail_after(points);
      ASSERT_TRUE(pair->agrees_on(arguments())) << "at point " << points << "\n" << pair->module.graph();
    }
    target.fault_injector->fail_after(-1);
    EXPECT_GT(points, target.gpu ? 2 : 5);
  }
}

TEST_F(UndoLogTest, BadIndicesAndOtherBranchesLeaveTheInterpretersState) {
  for (const EngineOptions& target : compiled_targets()) {
    for (const char* write : partial_writes) {
      SCOPED_TRACE(write);
      const std::unique_ptr<Pair> pair = warmed_up(write, target);
      EXPECT_TRUE(pair->agrees_on(arguments({5, 5, 40})));
      EXPECT_TRUE(pair->agrees_on(arguments({5, 5, 5}, {1, 12})));
      EXPECT_TRUE(pair->agrees_on(arguments({5, 5, 5}, {11, 11})));
      EXPECT_TRUE(pair->agrees_on(arguments()));
    }
  }
}

TEST_F(UndoLogTest, TheWrittenTensorsAreNotCopied) {
  if (compiled_targets().at(0).gpu) GTEST_SKIP() << "a GPU works on copies";
  for (const char* write : partial_writes) {
    const std::string graph = warmed_up(write, compiled_targets().at(0))->module.graph();
    EXPECT_THAT(graph, HasSubstr("rl::Save")) << write;
    for (const char* whole : {"for [72]", "for [288]", "for [12, 6]"})
      EXPECT_THAT(graph, Not(HasSubstr(whole))) << write;
  }
}

TEST_F(UndoLogTest, ACopyIsWrittenOnlyWhereItIsCopiedTo) {
  for (const char* write : {
           "y = x.clone()\n  y[3] = rows[0]\n  self.table[1] = y",
           "y = x.index_copy(0, once, rows)\n  old = x * 2\n  x.copy_(y)\n  self.table[1] = old",
           "y = x.index_copy(0, once, rows)\n  self.table[1] = x\n  x.copy_(y)",
           "y = x.clone()\n  x[0] = rows[0]\n  x.copy_(y)",
           "y = rows.clone()\n  rows.copy_(x[:3])\n  x[:3] = y",
           "y = self.table[2].index_copy(0, once, rows)\n  self.table[1] = y",
           "y = self.table[1].index_copy(0, once, rows)\n  self.table[1, 0] = rows[1]\n  self.table[1] = y",
           "x.copy_(torch.where(torch.arange(12)[:, None] == 2, rows[0].expand([12, 6]), self.table[3]))",
           "x.copy_(torch.where(torch.arange(12)[:, None] > 9, rows[0].expand([12, 6]), x))",
           "at.copy_(once)\n  at[0] = 4\n  once.copy_(at)\n  once[1] = 0",
           "at.scatter_add_(0, at % 3, once + 0)\n  once.scatter_(0, once[1:], at)",
       }) {
    SCOPED_TRACE(write);
    EXPECT_TRUE(warmed_up(write, compiled_targets().at(0))->agrees_on(arguments({5, 1, 5}, {1, 12})));
  }
}

TEST_F(UndoLogTest, TheSizesOfWhatIsSavedMayVary) {
  Pair pair(R"(
def forward(self, x: Tensor, at: Tensor):
  x.index_add_(0, at, x[:at.size(0)] + 1)
  x[x[:, 0] > 3] = x[0] - 1
  x[1:3] = 0
  return x[at * 2]
)",
            {}, compiled_targets().at(0));
  for (int64_t call = 0; call < 30; ++call) {
    std::vector<double> at(2 + call % 7, 3);
    at[0] = call % 5 == 4 ? 39 : 4;
    EXPECT_TRUE(pair.agrees_on({exact_values(DType::F32, {40 + call, 6}, random_), ints(at)}));
  }
  EXPECT_GT(pair.module.calls_with_varying_sizes(), 10);
  EXPECT_EQ(count_of(pair.module.graph(), "rl::Save") > 0, !compiled_targets().at(0).gpu);
}

TEST_F(UndoLogTest, NarrowDtypesAreCombinedAsInANewTensor) {
  for (const DType dtype : arithmetic_dtypes) {
    TestModule module(R"(
def forward(self, x: Tensor, at: Tensor, rows: Tensor):
  wanted = x.index_add(0, at, rows)
  return x.index_add_(0, at, rows), wanted
)",
                      {}, compiled_targets().at(0));
    const Value both = module.warm_up(
        {exact_values(dtype, {12, 6}, random_), ints({5, 1, 5}), exact_values(dtype, {3, 6}, random_)});
    EXPECT_EQ(module.last().specialized_runs, 1);
    EXPECT_EQ(numbers_of(children_of(both)[0]), numbers_of(children_of(both)[1])) << name_of(dtype);
  }
}

TEST_F(UndoLogTest, AnUndoneWriteIsNotCounted) {
  if (compiled_targets().at(0).gpu) GTEST_SKIP() << "a GPU has no undo log";
  TestModule module(R"(
def forward(self, x: Tensor, at: Tensor):
  x.index_fill_(0, at, 1)
  return x[at + 6]
)",
                    {}, compiled_targets().at(0));
  const Value x = exact_values(DType::F32, {12, 6}, random_);
  const auto writes_in_failed_call = [&] {
    const uint64_t before = x.tensor().storage().version();
    EXPECT_THROW(module.call({x, ints({7})}), Error);
    return x.tensor().storage().version() - before;
  };
  const uint64_t interpreted_writes = writes_in_failed_call();
  module.warm_up({x, ints({1})});
  EXPECT_EQ(module.last().specialized_runs, 1);
  EXPECT_EQ(writes_in_failed_call(), interpreted_writes);
}

}  // namespace
}  // namespace rushlight::core
