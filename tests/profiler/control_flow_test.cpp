// Runs the programs in control_flow/ at changing lengths, and compares all that a caller can see with the
// interpreter. A line "== FORM: title" begins a program. FORM is what the optimized graph must be in the end:
//   native  one region, with a loop that is one function
//   block   one region, with a loop or a branch
//   any     anything; these programs would notice a careless loop

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "interpreter/machine.h"
#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

struct ControlFlowCase {
  std::string form;
  std::string title;
  std::string source = "def forward(self, x: Tensor, y: Tensor):\n  n = x.size(0)\n";
};

std::vector<ControlFlowCase> read_cases(const std::string& file) {
  std::ifstream lines(std::filesystem::path("tests/profiler/control_flow") / (file + ".txt"));
  std::vector<ControlFlowCase> cases;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("== ")) {
      cases.push_back({line.substr(3, line.find(':') - 3), line.substr(3)});
    } else if (!cases.empty()) {
      cases.back().source += "  " + line + "\n";
    }
  }
  return cases;
}

class ControlFlowPrograms : public testing::TestWithParam<std::string> {
 protected:
  Value numbers(const Shape& sizes) { return exact_values(DType::F32, sizes, random_); }

  void check(const ControlFlowCase& given) {
    const Attributes attributes{{"w", numbers({6, 6})},
                                {"u", numbers({24, 6})},
                                {"table", numbers({400, 6})},
                                {"state", numbers({6})},
                                {"count", 0},
                                {"history", make_list({numbers({6})})}};
    EngineOptions options;
    options.late_misses = 2;
    options.fault_injector = std::make_shared<FaultInjector>();
    TestModule reference(given.source, attributes, interpreted());
    TestModule module(given.source, attributes, options);
    // Agreeing on a mistake in the program would prove nothing.
    if (given.title.find("error") == std::string::npos)
      reference.clone()->call({numbers({24, 6}), numbers({6})});
    const auto agrees_at = [&](int64_t length) {
      const Values arguments{numbers({length, 6}), numbers({6})};
      return indistinguishable(outcome(module, arguments), outcome(reference, arguments), 2e-4)
             << " at " << length;
    };
    for (const int64_t length : {24, 24, 24, 24, 25, 19, 28, 22, 1, 2, 3, 0, 17, 50, 20, 21, 22, 23})
      ASSERT_TRUE(agrees_at(length));
    if (given.form == "any") return;
    // Time to see both sides of each branch.
    for (int call = 0; call < 48; ++call) ASSERT_TRUE(agrees_at(20 + call % 7));
    const std::string graph = module.graph();
    ASSERT_EQ(count_of(graph, "Not specialized"), 0) << graph;
    ASSERT_GE(module.last().specialized_runs, 1) << graph;
    ASSERT_EQ(module.last().guard_failures, 0) << graph;
    ASSERT_GT(given.form == "native" ? count_of(graph, "native=1")
                                     : count_of(graph, "prim::Loop") + count_of(graph, "prim::If") -
                                           count_of(graph, "prim::TypeCheck"),
              0)
        << graph;
    for (int64_t points = 0; !options.fault_injector->is_armed(); points += 1 + points / 8) {
      options.fault_injector->fail_after(points);
      ASSERT_TRUE(agrees_at(19)) << ", failing after " << points;
    }
  }

  std::mt19937 random_{1};
};

TEST_P(ControlFlowPrograms, AgreeWithTheInterpreter) {
  const std::vector<ControlFlowCase> cases = read_cases(GetParam());
  ASSERT_FALSE(cases.empty());
  for (const ControlFlowCase& one : cases) {
    SCOPED_TRACE(one.title);
    EXPECT_NO_THROW(check(one));
  }
}

INSTANTIATE_TEST_SUITE_P(All, ControlFlowPrograms,
                         testing::Values("loops", "lists", "branches", "aliases", "gradients"),
                         [](const auto& file) { return file.param; });

TEST(LongLists, TheResultsOfManyTripsAreJoinedAsAFewAre) {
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
