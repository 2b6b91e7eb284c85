#include <random>

#include "tests/frontend/script/running.h"

namespace rushlight::core {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(ControlFlow, CarriesAndMergesOnlyWhatChanges) {
  EXPECT_EQ(forward_graph(script(R"(
def forward(n: int, flag: bool):
    total = n
    for i in range(n):
        scratch = i
        if flag:
            total = scratch
    return total
)")),
            R"(graph(%self : Module,
      %n : int,
      %flag : bool):
  %0 : bool = prim::Constant[value=1]()
  %total : int = prim::Loop(%n, %0, %n)
    block0(%i : int, %total.1 : int):
      %total.2 : int = prim::If(%flag)
        block0():
          -> (%i)
        block1():
          -> (%total.1)
      -> (%0, %total.2)
  return (%total)
)");
}

TEST(ControlFlow, AnEarlyReturnNeedsNoFlag) {
  const Model model = script("def f(n: int):\n  if n < 0: return 0\n  if n > 9: return 9\n  return n");
  EXPECT_THAT(forward_graph(model), Not(HasSubstr("bool = prim::")));
  EXPECT_EQ(run(model, {-4}) + run(model, {4}) + run(model, {40}), "049");
}

TEST(ControlFlow, LeavesAnEndlessLoop) {
  EXPECT_EQ(run(script("def f(n: int) -> int:\n  while True:\n    n += 1\n    if n % 5 == 0: return n"), {6}),
            "10");
}

TEST(ControlFlow, IteratesOverEverything) {
  EXPECT_EQ(run_body("s = ''\nfor i, c in enumerate('ab', 1): s += str(i) + c\nfor k in {'k': 1}: s += k\n"
                     "for row in x: s += str(int(row[0]))\nfor v in (7, 'z'): s += str(v)\n"
                     "for i in range(9, 4, -2): s += str(i)\nreturn s"),
            "1a2bk037z975");
}

TEST(ControlFlow, RefinesOptionalsAndUnions) {
  const Model model = script(R"(
def defaulted(a: Optional[int]) -> int:
    if a is None:
        a = 5
    return a + 1
def asserted(a: Optional[int], b: Optional[int]) -> int:
    assert a is not None
    if not (b is not None and b > 0):
        raise ValueError("b is {}".format(b))
    return a + b
def size(u: Union[int, str, None]) -> int:
    if u is None or isinstance(u, int):
        return -1 if u is None else u
    return len(u)
def forward(b: Optional[int]):
    best: Optional[int] = None
    for item in [None, 3, 8, None]:
        if item is None:
            continue
        if best is None or item > best:
            best = item
    return defaulted(None), asserted(best, b), size(None), size(4), size("ab")
)");
  EXPECT_EQ(run(model, {1}), "(6, 9, -1, 4, 2)");
  EXPECT_THAT(error_of([&] { run(model, {Value()}); }), HasSubstr("b is None"));
}

TEST(ControlFlow, DoesNotCompileWhatTypesRuleOut) {
  EXPECT_EQ(
      run_body(
          "bias = None\nif bias is not None: x = x + bias\nreturn 1 if isinstance(x, Tensor) else x.nothing"),
      "1");
}

/// A random nest of loops, branches and exits over one counter, which can print and run itself.
struct Action {
  enum Kind : uint8_t { Update, Break, Continue, Return, If, For, While } kind;
  int number;
  std::vector<Action> body;
  std::vector<Action> otherwise;
};

std::vector<Action> random_block(std::mt19937& random, int depth, bool in_loop) {
  std::vector<Action> block(1 + random() % 3);
  for (Action& step : block) {
    step.number = static_cast<int>(2 + random() % 3);
    step.kind = depth > 0 && random() % 3 != 0 ? Action::Kind(Action::If + random() % 4 % 3) : Action::Update;
    if (&step == &block.back() && depth < 3 && random() % 3 == 0) {
      step.kind = in_loop ? Action::Kind(Action::Break + random() % 3) : Action::Return;
    }
    if (step.kind >= Action::If)
      step.body = random_block(random, depth - 1, in_loop || step.kind != Action::If);
    if (step.kind == Action::If && random() % 2 == 0)
      step.otherwise = random_block(random, depth - 1, in_loop);
  }
  return block;
}

std::string text_of(const std::vector<Action>& block, size_t depth) {
  constexpr const char* forms[] = {"n = (n * 7 + {1}) % 1009",
                                   "break",
                                   "continue",
                                   "return n * {1}",
                                   "if n % {1} == 0:",
                                   "for i in range({1}):",
                                   "w{2} = 0\n{0}while w{2} < {1}:\n{0} w{2} += 1"};
  const std::string indent(depth, ' ');
  std::string text;
  for (const Action& step : block) {
    text += indent + fmt::format(fmt::runtime(forms[step.kind]), indent, step.number, depth) + "\n";
    text += text_of(step.body, depth + 1);
    if (!step.otherwise.empty()) text += indent + "else:\n" + text_of(step.otherwise, depth + 1);
  }
  return text;
}

/// Returns the kind of the exit taken, or Update for none.
Action::Kind simulate(const std::vector<Action>& block, int& n) {
  for (const Action& step : block) {
    Action::Kind exit = step.kind < Action::If ? step.kind : Action::Update;
    if (step.kind == Action::Update) n = (n * 7 + step.number) % 1009;
    if (step.kind == Action::Return) n *= step.number;
    if (step.kind == Action::If) exit = simulate(n % step.number == 0 ? step.body : step.otherwise, n);
    for (int trip = 0; step.kind > Action::If && trip < step.number; ++trip) {
      const Action::Kind inner = simulate(step.body, n);
      if (inner == Action::Return) return inner;
      if (inner == Action::Break) break;
    }
    if (exit != Action::Update) return exit;
  }
  return Action::Update;
}

TEST(ControlFlow, RandomNestsOfExitsAgreeWithASimulation) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const std::vector<Action> block = random_block(random, 4, false);
    const std::string text = "def f(n: int):\n" + text_of(block, 1) + " return n\n";
    const Model model = script(text);
    for (int start = 0; start < 6; ++start) {
      int n = start;
      simulate(block, n);
      ASSERT_EQ(run(model, {start}), std::to_string(n)) << text;
    }
  }
}

}  // namespace
}  // namespace rushlight::core
