#include <gmock/gmock.h>

#include "autograd/host_operator.h"
#include "operators/elementwise/copy.h"
#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

int host_calls = 0;

Value floats(const std::vector<double>& numbers) {
  return tensor_of(DType::F32, {std::ssize(numbers)}, numbers);
}

/// Adds 1 to the first element of each tensor, and then fails if that has reached 100.
void bump(const Value& value) {
  for (const Value& item : children_of(value)) bump(item);
  if (value.is_tensor() && ++*value.tensor().edit<float>() == 100) fail("it is full");
}

class HostCalls : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    const auto bumping = [](const Schema& schema, std::span<const Value> arguments) {
      ++host_calls;
      for (size_t index = 0; index < arguments.size(); ++index) {
        if (schema.parameters[index].written) bump(arguments[index]);
      }
      return schema.results.empty() ? Value() : Value(contiguous_copy(arguments[0].tensor(), DType::F32));
    };
    register_host_operator("host::bump_(Tensor(a!) x, Tensor? other=None, *, int unused=3) -> ()", bumping,
                           {});
    register_host_operator("host::bump_all_(Tensor(a!)[] xs, Tensor(b!)? one, Tensor(c!)[]? more) -> ()",
                           bumping, {});
    register_host_operator("host::copy(Tensor x) -> Tensor", bumping, {}, "empty_like(x)");
    register_host_operator("host::liar(Tensor x) -> Tensor", bumping, {}, "x.new_empty([7])");
    register_host_operator("host::unruled(Tensor x) -> Tensor", bumping, {});
    register_host_operator("host::alias(Tensor(a) x) -> Tensor(a)",
                           [](const Schema&, std::span<const Value> arguments) { return arguments[0]; }, {});
  }

  /// Compares with the interpreter, and returns the optimized graph.
  static std::string check(const std::string& body, bool is_one_region = true) {
    const std::string methods = "def forward(self, x: Tensor):\n" + body;
    TestModule reference(methods, {}, interpreted());
    TestModule module(methods);
    for (int call = 0; call < 4; ++call) {
      const Values mine{floats({1, 2, 3})};
      const Values theirs = copy_of(mine);
      const Value wanted = reference.call(theirs);
      const int wanted_calls = std::exchange(host_calls, 0);
      EXPECT_TRUE(indistinguishable(make_list({module.call(mine), mine[0]}), make_list({wanted, theirs[0]})))
          << body;
      EXPECT_TRUE(std::exchange(host_calls, 0) == wanted_calls || call == 0) << body;
    }
    EXPECT_EQ(module.last().optimized_calls, 1) << module.graph();
    EXPECT_EQ(module.graph().starts_with("graph"), is_one_region) << module.graph();
    return module.graph();
  }
};

TEST_F(HostCalls, WorkOnBothSidesOfOneIsFused) {
  const std::string graph =
      check("  a = x.exp() * 2\n  ops.host.bump_(torch.empty([1]).zero_())\n  return a.tanh() + 1\n");
  EXPECT_THAT(graph, testing::HasSubstr("kernel=\"exp mul tanh add"));
  check("  return ops.host.copy(x * 2) + 1\n");
}

TEST_F(HostCalls, TheWritesBeforeOneAreKeptIfItThrows) {
  const std::string methods =
      "def forward(self, x: Tensor, at: Tensor):\n  x.index_fill_(0, at, 7)\n  ops.host.bump_(x)\n";
  TestModule module(methods);
  const Value at = tensor_of(DType::I64, {1}, {2});
  module.warm_up({floats({1, 2, 3}), at});
  EXPECT_EQ(module.last().specialized_runs, 1);
  const Value x = floats({99, 2, 3});
  EXPECT_THROW(module.call({x, at}), Error);
  EXPECT_THAT(numbers_of(x), ElementsAre(100, 2, 7));
  host_calls = 0;
}

TEST_F(HostCalls, AScanOrASortAfterOneCannotFail) {
  check("  return ops.host.copy(x).cumsum(0).argsort()\n");
}

TEST_F(HostCalls, AnArgumentIsClonedOnlyIfItsOldValueIsStillNeeded) {
  EXPECT_THAT(check("  y = x * 2\n  ops.host.bump_(y[1:])\n  return y\n"), HasSubstr("clones=[]"));
  EXPECT_THAT(check("  ops.host.bump_(x)\n  return x * 2\n"), HasSubstr("clones=[]"));
  EXPECT_THAT(check("  y = x * 2\n  z = x * 2\n  ops.host.bump_(y)\n  return y, z\n"),
              Not(HasSubstr("clones=[]")));
}

TEST_F(HostCalls, ListsAbsentArgumentsAndViewsOfOneBaseAreWritten) {
  check("  y = x * 2\n  ops.host.bump_all_([y[0:], y[1:]], None, None)\n  return y + 1\n");
  check("  y = x * 2\n  v = y[2:]\n  ops.host.bump_all_([x], y, [y, v])\n  return v * y\n");
  check("  y = x * 2\n  ops.host.bump_(y, y[1:])\n  return y\n");
}

TEST_F(HostCalls, OneThatDoesNotQualifyIsACutWithItsReason) {
  EXPECT_THAT(check("  return ops.host.unruled(x * 2) + 1\n", false), HasSubstr("shape rule"));
  EXPECT_THAT(check("  return ops.host.alias(x * 2) + 1\n", false), HasSubstr("alias"));
}

TEST_F(HostCalls, AGuardAfterOneNeverRunsItTwice) {
  TestModule module(
      "def forward(self, x: Tensor):\n  ops.host.bump_(x)\n  return x * 2 if bool(x.sum() > 0) else x * 3\n");
  module.warm_up({floats({1})});
  host_calls = 0;
  EXPECT_THAT(numbers_of(module.call({floats({-5})})), ElementsAre(-12));
  EXPECT_EQ(host_calls, 1);
}

TEST_F(HostCalls, WhenOneThrowsTheWritesBeforeItHaveBeenMade) {
  TestModule module(
      "def forward(self, x: Tensor):\n  self.total.add_(1)\n  self.count += 1\n  ops.host.bump_(x)\n  "
      "self.total.add_(10)\n  return x * 2\n",
      {{"total", floats({0})}, {"count", 0}});
  module.warm_up({floats({1})});
  ASSERT_EQ(module.last().optimized_calls, 1);
  const Value x = floats({99});
  EXPECT_THAT([&] { module.call({x}); },
              testing::ThrowsMessage<Error>(testing::AllOf(HasSubstr("it is full"), HasSubstr("test.py:7"))));
  EXPECT_THAT(numbers_of(x), ElementsAre(100));
  EXPECT_THAT(numbers_of(module.root().object().get(0)), ElementsAre(34));
  EXPECT_EQ(module.root().object().get(1).integer(), 4);
}

TEST_F(HostCalls, AWrongShapeRuleIsAnErrorInEveryTier) {
  for (const EngineOptions& options : {interpreted(), EngineOptions()}) {
    TestModule module("def forward(self, x: Tensor):\n  return ops.host.liar(x) + 1\n", {}, options);
    for (int call = 0; call < 5; ++call)
      EXPECT_THAT(
          [&] {
            module.call({floats({1, 2})});
          },
          testing::ThrowsMessage<Error>(HasSubstr("shape rule")));
  }
}

}  // namespace
}  // namespace rushlight::core
