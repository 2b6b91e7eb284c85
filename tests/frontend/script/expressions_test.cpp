#include "tests/frontend/script/running.h"

namespace rushlight::core {
namespace {

using testing::HasSubstr;

std::string value_of(const std::string& expression) { return run_body("return " + expression); }

/// The sizes and elements of the tensor `y` after these statements.
std::string y_after(const std::string& statements) {
  return run_body(statements + "\nitems: List[int] = y.long().flatten().tolist()\nreturn y.shape, items");
}
std::string tensor_of(const std::string& expression) { return y_after("y = " + expression); }

TEST(Expressions, OperatorsBindAsInPython) {
  EXPECT_EQ(value_of("1 + 2 * 3 - 4 // 3, -7 % 3, 1 << 2 + 1, 6 & 3 | 8 ^ 1, ~5"), "(6, 2, 8, 11, -6)");
  EXPECT_EQ(value_of("int(-2 ** 2), int(2 ** 3 ** 2), 2 ** -1, 7 / 2"), "(-4, 512, 0.5, 3.5)");
  EXPECT_EQ(value_of("not 1 == 2 and 3 in [1, 3] or False, 2 not in (1, 2)"), "(True, False)");
}

TEST(Expressions, ReadsLiterals) {
  EXPECT_EQ(value_of("0x1F, 0b11, 0o17, 1_000, .5, 25e-2, -9223372036854775808"),
            "(31, 3, 15, 1000, 0.5, 0.25, -9223372036854775808)");
  EXPECT_EQ(value_of(R"('a\tb' "\x41\101\u00e9" r'\n' """'""")"), "a\tbAAé\\n'");
  EXPECT_EQ(value_of("f'{1 + 1} of {x.shape}'"), "2 of [2, 3]");
  EXPECT_THAT(error_of([] { value_of("9223372036854775808"); }), HasSubstr("64 bits"));
}

TEST(Expressions, ShortCircuitsAndEvaluatesChainedOperandsOnce) {
  EXPECT_EQ(run_body("l = [1, 2, 3]\nreturn 1 < l.pop() < 4, len(l) > 5 and l[9] > 0, 5 < len(l) < l[9], l"),
            "(True, False, False, [1, 2])");
}

TEST(Expressions, ReflectsANumberOnTheLeftOfATensor) {
  EXPECT_EQ(tensor_of("1 - x[0]"), "([3], [1, 0, -1])");
  EXPECT_EQ(tensor_of("8 / (x[0] + 2)"), "([3], [4, 2, 2])");
  EXPECT_EQ(tensor_of("2 ** x[0]"), "([3], [1, 2, 4])");
  EXPECT_EQ(tensor_of("7 // x[1] + 10 * (7 % x[1])"), "([3], [12, 31, 21])");
  EXPECT_EQ(tensor_of("1 < x[0]"), "([3], [0, 0, 1])");
  EXPECT_EQ(tensor_of("x @ x.T"), "([2, 2], [5, 14, 14, 50])");
}

TEST(Expressions, IndexesTensors) {
  EXPECT_EQ(tensor_of("x[-1, 1:]"), "([2], [4, 5])");
  EXPECT_EQ(tensor_of("x[:, ::2]"), "([2, 2], [0, 2, 3, 5])");
  EXPECT_EQ(tensor_of("x[None, ..., 1, None]"), "([1, 2, 1], [1, 4])");
  EXPECT_EQ(tensor_of("x[..., None, 1:2]"), "([2, 1, 1], [1, 4])");
  EXPECT_EQ(tensor_of("x[x > 3]"), "([2], [4, 5])");
  EXPECT_EQ(tensor_of("x[:, [2, 0]]"), "([2, 2], [2, 0, 5, 3])");
  EXPECT_EQ(tensor_of("x[1, torch.tensor([0, 0])]"), "([2], [3, 3])");
}

TEST(Expressions, AssignsThroughSubscriptsAndInPlace) {
  EXPECT_EQ(y_after("y = x\nx[0] = 9\nx[1, 1:] += x[0, :2]"), "([2, 3], [9, 9, 9, 3, 13, 14])");
  EXPECT_EQ(y_after("y = x\nx[x < 2] = -1\nx[x > 3] *= 2"), "([2, 3], [-1, -1, 2, 3, 8, 10])");
  EXPECT_EQ(y_after("y = x[0]\nx += 1\nx = x + 1"), "([3], [1, 2, 3])");
  EXPECT_EQ(run_body("a = [1]\nb = a\nb += [2]\nb[0] += 5\nreturn a"), "[6, 2]");
}

TEST(Expressions, ConvertsArguments) {
  EXPECT_EQ(value_of("x.view(-1).shape, x.view(3, 2).shape, x.reshape((1, 6)).shape, x.sum(dim=0).shape"),
            "([6], [3, 2], [1, 6], [3])");
  EXPECT_EQ(value_of("torch.zeros(2, 1, dtype=torch.long).dtype, x.to('cpu').ndim, x.shape == (2, 3)"),
            "(4, 2, True)");
  EXPECT_EQ(run(script("def half(v: float, w: List[float] = [1]) -> float: return v / 2 + w[0]\n"
                       "def forward() -> Tuple[float, float, float]: return half(3), half(w=[2], "
                       "v=torch.tensor(1.0)) , 1")),
            run_body("return 2.5, 2.5, 1.0"));
}

TEST(Expressions, BuildsAndUnpacksContainers) {
  EXPECT_EQ(run_body("a, (b, c), *d = 1, [2, 3], 4, 5\na, b = b, a\nreturn (a, b) + d[::][1:], (*d, c)[-1]"),
            "((2, 1, 5), 3)");
  EXPECT_EQ(value_of("[i * j for i in range(3) if i for j in (1, 10)]"), "[1, 10, 2, 20]");
  EXPECT_EQ(value_of("{k: len(k) for k in ['a', 'bb']}['bb'], list(zip([1, 2], reversed(range(5))))"),
            "(2, [(1, 4), (2, 3)])");
  EXPECT_EQ(
      run_body("d = {'a': 1, 'b': 2}\ndel d['a']\nd['c'] = 3\nreturn [v for k, v in d.items()], 'a' in d"),
      "([2, 3], False)");
}

TEST(Expressions, HasPythonsBuiltins) {
  EXPECT_EQ(
      value_of(
          "len(x), abs(-2), min(3, 1, 2), max([4, 6]), sorted([2, 1]), divmod(7, 2), int('12'), bool([1])"),
      "(2, 2, 1, 6, [1, 2], (3, 1), 12, True)");
  EXPECT_EQ(value_of("math.floor(math.pi), int(x.max(1).indices[0]), sum(i for i in range(4))"), "(3, 2, 6)");
}

}  // namespace
}  // namespace rushlight::core
