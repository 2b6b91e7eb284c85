#include "tests/frontend/script/running.h"

namespace rushlight::core {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string complaint_about(const std::string& text) {
  return error_of([&] { script(text); });
}

TEST(ScriptFiles, ReadsAFileAsPeopleWriteIt) {
  EXPECT_EQ(run(script(R"("""A module."""
import torch, math
import torch.nn.functional as fn
from enum import Enum
from typing import (List, NamedTuple, Optional,)
from torch import relu as rectify

SCALE = 3

class Mode(Enum):
    UP = 1
    DOWN = -1

class Pair(NamedTuple):
    mode: Mode
    count: int = 2

class Counter:
    total: int
    def __init__(self, start: int):
        self.total = start
    def __len__(self) -> int:
        return self.total

def factorial(n: int) -> int:
    return 1 if n < 2 else n * factorial(n - 1)

@torch.jit.script
def last(n: "int | None"):
    '''Becomes forward.'''
    pair = Pair(Mode.DOWN); counter = Counter(SCALE)
    counter.total += pair.count * \
        pair.mode.value
    with torch.no_grad():
        y: torch.Tensor = fn.relu(rectify(torch.ones(2)))
    return len(counter), pair.mode == Mode.UP, pair.mode.name, factorial(4), int(y.sum())

if __name__ == "__main__":
    print(last(1))
)"),
                {1}),
            "(1, False, DOWN, 24, 2)");
}

TEST(ScriptFiles, TakesAByteOrderMarkCrLfTabsAndAccents) {
  EXPECT_EQ(
      run(script("\xEF\xBB\xBF# café\r\ndef f():\r\n\tif True:\r\n\r\n\t\treturn 1  # é\r\n\treturn 2")),
      "1");
}

TEST(ScriptFiles, ErrorsGiveTheLineAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"return 1 +", "expected an expression"},
      {"return (1", "never closed"},
      {"return 'a", "never closed"},
      {"return lambda: 1", "no 'lambda'"},
      {"return y", "'y' is not defined"},
      {"return nothing(x)", "no function 'nothing'"},
      {"return x.relu('a')",
       "aten::relu cannot take (Tensor, str). Its forms are:\n  aten::relu(self: Tensor)"},
      {"return f(x, x)", "f(x: Tensor) -> Tensor cannot take (Tensor, Tensor)"},
      {"return 'a'", "the result must be Tensor, but is str"},
      {"a, b = 1, 2, 3", "2 targets"},
      {"return (x,)[1]", "has no item 1"},
      {"for i in range(2): x = i", "'x' is Tensor before the loop but int after"},
      {"break", "need a loop"}};
  for (const auto& [line, words] : cases) {
    EXPECT_THAT(complaint_about(std::string("def f(x) -> Tensor:\n  ") + line),
                AllOf(HasSubstr("test.py:2"), HasSubstr(words)));
  }
  EXPECT_THAT(complaint_about("def f(c: bool):\n  if c: y = 1\n  return y"), HasSubstr("not on every path"));
  EXPECT_THAT(complaint_about("def f(c: bool) -> int:\n  if c: return 1"), HasSubstr("can reach its end"));
  EXPECT_THAT(complaint_about("def f(n: int):\n  return f(n)"), HasSubstr("result type must be declared"));
  EXPECT_THAT(complaint_about("\ndef f(n: Nothing): pass"),
              AllOf(HasSubstr("test.py:2"), HasSubstr("unknown type")));
  EXPECT_THAT(complaint_about("class M(torch.nn.Module): pass"), HasSubstr("torch.jit.script"));
  EXPECT_THAT(complaint_about("x = 1"), HasSubstr("defines no function"));
}

TEST(ScriptFiles, AnUnknownOperatorFailsOnlyTheCallThatReachesIt) {
  const Model model = script(R"(
def f(rare: bool):
    if rare:
        a, b = torch.fft.nothing(torch.ones(2)).shape
        return torch.ops.lib.other(a + b)[0]
    return 1
)");
  EXPECT_THAT(find_missing(model.root), ElementsAre("aten::fft_nothing", "lib::other"));
  EXPECT_EQ(run(model, {false}), "1");
  EXPECT_THROW(run(model, {true}), Unsupported);
}

TEST(ScriptFiles, RefusesWhatNestsTooDeeply) {
  constexpr int many = 20000;
  const std::string bodies[] = {"return " + repeated("(", many) + "n" + repeated(")", many),
                                "return " + repeated("-", many) + "n",
                                "return n" + repeated(" + n", many),
                                "return n" + repeated(" < n", many),
                                "return " + repeated("n if n else ", many) + "n",
                                "if n: pass" + repeated("\n elif n: pass", many),
                                repeated("if n: return 1\n ", many),
                                "a = n" + repeated("\n a = [a]", many),
                                "a = n" + repeated("\n a = (a, a)", many)};
  for (const std::string& body : bodies)
    EXPECT_THROW(script("def f(n: int):\n " + body), Unsupported) << body.substr(0, 40);
}

TEST(ScriptFiles, EveryPrefixOfAScriptCompilesOrIsAnError) {
  const std::string text =
      "from a import (b as c)\nclass P(NamedTuple):\n a: int = 1\n@d\ndef f(x, *, l: List[int] = [0x1]) -> "
      "int:\n"
      " for i, j in zip(l, l):\n  x[i, ..., ::2] += {'\\u00e9': 1.5e3}[f'{j}']\n return P().a if x is not "
      "None else -1\n";
  int compiled = 0;
  for (size_t length = 0; length <= text.size(); ++length)
    compiled += complaint_about(text.substr(0, length)) == "no error";
  EXPECT_GT(compiled, 0);
}

}  // namespace
}  // namespace rushlight::core
