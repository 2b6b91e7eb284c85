#include <gmock/gmock.h>

#include "frontend/program/ir_parser.h"
#include "frontend/program/program.h"
#include "interpreter/bytecode.h"
#include "interpreter/interpret.h"
#include "interpreter/liveness.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::ThrowsMessage;

Model load(std::string text) {
  const bool is_ir = text.starts_with("graph");
  const auto source = std::make_shared<const Source>(Source{"f.py", std::move(text), {}});
  return is_ir ? model_from_ir(source) : model_from_script(source);
}

class Machine : public testing::Test {
 protected:
  std::string call(const Model& model, Values arguments) {
    arguments.insert(arguments.begin(), model.root);
    const Pool::Scope scope(&context_.pool);
    return to_text(
        interpret(*model.root.object().type()->find_method("forward"), span_of(arguments), context_));
  }

  Context context_;
};

constexpr const char* swapping_loop = R"(graph(%trips : int, %go : bool, %a : int, %b : int):
  %ten : int = prim::Constant[value=10]()
  %x : int, %y : int = prim::Loop(%trips, %go, %a, %b)
    block0(%i : int, %p : int, %q : int):
      %sum : int = aten::add(%p, %i)
      %more : bool = aten::lt(%sum, %ten)
      -> (%more, %q, %sum)
  return (%x, %y))";

TEST_F(Machine, ALoopEndsAtItsCountOrItsConditionAndCarriesValuesAllAtOnce) {
  const Model model = load(swapping_loop);
  EXPECT_EQ(call(model, {0, true, 1, 2}), "(1, 2)");
  EXPECT_EQ(call(model, {-3, true, 1, 2}), "(1, 2)");
  EXPECT_EQ(call(model, {5, false, 1, 2}), "(1, 2)");
  EXPECT_EQ(call(model, {3, true, 1, 2}), "(3, 3)");
  EXPECT_EQ(call(model, {INT64_MAX, true, 1, 2}), "(7, 11)");
}

TEST_F(Machine, AValueFromOutsideALoopServesEveryTrip) {
  const Model model = load(R"(
def f(n: int):
    step = [n]
    total = 0
    for i in range(3):
        for j in range(2):
            if j == 1:
                total += step[0]
    return total)");
  EXPECT_EQ(call(model, {5}), "15");
}

TEST_F(Machine, ATensorIsFreedAtItsLastUse) {
  constexpr int length = 1 << 16;
  context_.pool.set_limit(length * sizeof(float) * 5 / 2);
  const Model model = load(R"(
def twice(x):
    return (-x).abs()
def f(length: int, flag: bool):
    unused = torch.ones([length])
    a = torch.ones([length])
    b = -a
    c = twice(b) if flag else -b
    d = -c
    e = -d
    return e[0].item())");
  EXPECT_EQ(call(model, {length, false}), "1.");
  EXPECT_THROW(call(load("def f(n: int):\n a = torch.ones([n]); b = -a; c = -b\n return a, b, c"), {length}),
               OutOfMemory);
}

TEST(Bytecode, OnlyTheLastUseMoves) {
  const std::unique_ptr<Graph> graph = parse_graph(R"(graph(%x : Tensor):
  %y : Tensor = aten::mul(%x, %x)
  %z : Tensor = aten::mul(%x, %y)
  return (%z))");
  std::vector<OpCode> reads_of_x;
  for (const Op& op : compile_bytecode(*graph, Profiling::Off).ops) {
    if ((op.code == OpCode::Load || op.code == OpCode::Move) && op.x == 0) reads_of_x.push_back(op.code);
  }
  EXPECT_THAT(reads_of_x, ElementsAre(OpCode::Load, OpCode::Load, OpCode::Move));
}

TEST(Liveness, AUseInABlockCountsForTheNodeThatHoldsIt) {
  const std::unique_ptr<Graph> graph = parse_graph(swapping_loop);
  const Var* ten = graph->nodes()[0]->output();
  const Node* loop = graph->nodes()[1];
  const Liveness liveness(*graph);
  EXPECT_EQ(liveness.last_user(ten), loop);
  EXPECT_THAT(liveness.dying_at(*loop), testing::Contains(ten));
  EXPECT_EQ(liveness.last_user(loop->block().parameters()[1]), loop->block().nodes()[0]);
  EXPECT_EQ(liveness.last_user(loop->output(0)), &graph->end());
}

TEST_F(Machine, AnErrorNamesTheOperatorAndEachCallWithItsFileAndLine) {
  const Model model = load(R"(def inner(n: int):
    return torch.linear(torch.ones([1, n]), torch.ones([2, 2]))
def outer(n: int):
    for i in range(2):
        y = inner(n + i)
    return n
def f(n: int):
    return outer(n))");
  EXPECT_THAT([&] { call(model, {2}); },
              ThrowsMessage<Error>(testing::AllOf(
                  testing::StartsWith("aten::linear(float32[1, 3], float32[2, 2], None): "),
                  EndsWith("\n  at f.py:2 in inner\n  at f.py:5 in outer\n  at f.py:8 in f"))));
}

TEST_F(Machine, RecursionStopsAtTheLimitAndTheNextCallHasAllOfIt) {
  const Model model = load("def f(n: int) -> int:\n  return 0 if n == 0 else f(n - 1) + 1");
  EXPECT_THAT([&] { call(model, {100'000}); }, ThrowsMessage<Error>(HasSubstr("nest more than 256 deep")));
  EXPECT_EQ(call(model, {250}), "250");
}

}  // namespace
}  // namespace rushlight::core
