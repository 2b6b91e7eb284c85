#include <gmock/gmock.h>

#include <rushlight/ir.hpp>

#include "tests/api/models.h"

namespace rushlight::fixtures {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Step = std::function<void(const ir::Graph&)>;

struct Steps final : ir::Pass {
  Steps(Step first, Step second) : first(std::move(first)), second(std::move(second)) {}
  std::string name() const override { return "steps"; }
  void instrument(const ir::Graph& graph) override { first(graph); }
  void rewrite(const ir::Graph& graph) override { second(graph); }
  Step first, second;
};

Module load_with_pass(
    const std::string& script, Step rewrite, Step instrument = [](const ir::Graph&) {}) {
  Options options;
  options.passes = {std::make_shared<Steps>(std::move(instrument), std::move(rewrite))};
  return load(script, options);
}

ir::Node node_of(const ir::Graph& graph, std::string_view kind) {
  const std::vector<ir::Node> nodes = graph.nodes();
  return nodes.at(std::ranges::find(nodes, kind, &ir::Node::kind) - nodes.begin());
}

TEST(CustomPass, SeesTheGraphAndItsProfile) {
  int rewrites = 0;
  Module module =
      load_with_pass("def f(x, n: int, k: float):\n  if n > 5:\n    x = x.neg()\n  return x.pow(2) * k",
                     [&](const ir::Graph& graph) {
                       ++rewrites;
                       const ir::Var x = graph.parameters().at(1);
                       EXPECT_EQ(x.name(), "x");
                       EXPECT_EQ(x.type(), "Tensor");
                       EXPECT_FALSE(x.producer());
                       EXPECT_EQ(x.facts().dtype, DType::Float32);
                       EXPECT_EQ(x.facts().sizes, std::vector<int64_t>{2});
                       EXPECT_EQ(graph.parameters().at(2).facts().value.value_or(Value()).to_int(), 3);
                       EXPECT_FALSE(graph.parameters().at(3).facts().value);
                       const ir::Node power = node_of(graph, "aten::pow");
                       EXPECT_EQ(power.runs(), 2);
                       EXPECT_EQ(node_of(graph, "aten::neg").runs(), 0);
                       EXPECT_THAT(power.source(), HasSubstr(":4 in f"));
                       EXPECT_EQ(power.inputs().at(1).constant().value_or(Value()).to_int(), 2);
                       EXPECT_EQ(power.outputs().at(0).users().at(0).outputs().at(0), graph.results().at(0));
                     });
  for (const double k : {1, 2, 3})
    EXPECT_THAT(floats_in(module(tensor_of({1, 2}), 3, k)), ElementsAre(k, 4 * k));
  EXPECT_EQ(rewrites, 1);
  EXPECT_EQ(module.stats().optimized_calls, 1);
}

TEST(CustomPass, AssumesWhatItsObserverSawBehindAGuard) {
  struct Latest final : ir::Observer {
    void see(const Value& seen) override { value = seen.to_tensor().clone(); }
    Value value;
  };
  Module module = load_with_pass(
      "def f(x, gain): return x * gain.exp2()",
      [](const ir::Graph& graph) {
        const ir::Var gain = graph.parameters().at(2);
        gain.assume(static_cast<Latest&>(*gain.observer()).value);
      },
      [](const ir::Graph& graph) {
        EXPECT_FALSE(graph.parameters().at(0).observe(std::make_shared<Latest>()));
        EXPECT_TRUE(graph.parameters().at(2).observe(std::make_shared<Latest>()));
      });
  for (int call = 0; call < 3; ++call)
    EXPECT_THAT(floats_in(module(tensor_of({1, 2}), tensor_of({1, 2}))), ElementsAre(2, 8));
  EXPECT_THAT(module.method("forward").graph(), Not(HasSubstr("exp2")));
  EXPECT_THAT(floats_in(module(tensor_of({1, 2}), tensor_of({1, 3}))), ElementsAre(2, 16));
  EXPECT_EQ(module.stats().optimized_calls, 1);
  EXPECT_EQ(module.stats().guard_failures, 1);
}

TEST(CustomPass, ReplacesAnOperatorInOptimizedCodeOnly) {
  Module module = load_with_pass("def f(x): return x.sqrt()", [](const ir::Graph& graph) {
    node_of(graph, "aten::sqrt").replace("def halve(x: Tensor): return x * 0.5");
  });
  for (const float root : {3.0F, 3.0F, 4.5F})
    EXPECT_THAT(floats_in(module(tensor_of({9}))), ElementsAre(root));
}

TEST(CustomPass, OneThatFailsLeavesTheGraphInterpretedAndSaysWhy) {
  const std::pair<const char*, const char*> faults[] = {
      {"def f(x: int): return x", "does not take and return the types"}, {"x = 1", "must be one def"}};
  for (const auto& fault : faults) {
    Module module = load_with_pass("def f(x): return x.sqrt()", [&](const ir::Graph& graph) {
      node_of(graph, "aten::sqrt").replace(fault.first);
    });
    for (int call = 0; call < 4; ++call) EXPECT_THAT(floats_in(module(tensor_of({9}))), ElementsAre(3));
    EXPECT_THAT(module.method("forward").graph(),
                testing::AllOf(HasSubstr("the pass steps failed"), HasSubstr(fault.second)));
  }
  const Step assume = [](const ir::Graph& graph) { graph.parameters().at(1).assume(1); };
  EXPECT_THAT([&] { load_with_pass("def f(n: int): return n", assume, assume)(1); },
              testing::ThrowsMessage<Error>(HasSubstr("assume works only in rewrite")));
}

}  // namespace
}  // namespace rushlight::fixtures
