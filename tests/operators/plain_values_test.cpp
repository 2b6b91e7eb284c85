#include <gtest/gtest.h>

#include "tests/operators/snippets.h"

namespace rushlight::core {
namespace {

TEST(Numbers, DivideAsPythonDoes) {
  expect_results({
      {"a = -7; (a // 2, a % 2, 7 // -2, 7 % -2, a / 2)", "(-4, 1, -4, -1, -3.5)"},
      {"a = -7.5; (a // 2, a % 2, divmod(-7, 2))", "(-4., 0.5, (-4, 1))"},
      {"a = 2; (a ** 3, a + 0.5, min(a, 1.5), max(a, 3), abs(-a), a << 3, a ^ 3)",
       "(8., 2.5, 1.5, 3, 2, 16, 1)"},
      {"a = 1; (a == 1.0, a < 1.5, a != 1, not a > 0)", "(True, True, False, False)"},
  });
}

TEST(Numbers, WrapAroundAndNeverTrap) {
  expect_results({
      {"a = -9223372036854775807 - 1; (a // -1, a % -1, -a, a - 1)",
       "(-9223372036854775808, 0, -9223372036854775808, 9223372036854775807)"},
      {"a = 1; (a << 64, -a >> 70)", "(0, -1)"},
  });
  expect_errors({
      {"a = 0; 1 // a", "divided by zero"},
      {"a = 0; a ** -1", "negative power"},
      {"a = 0; 1 % a", "divided by zero"},
      {"int(torch.tensor(float('nan')))", "cannot be converted to an int"},
  });
}

TEST(Numbers, HaveMathFunctionsAndConversions) {
  expect_results({
      {"a = 2.5; (torch.floor(a), torch.ceil(a), round(a), torch.sqrt(a + 1.5), torch.gcd(12, -18))",
       "(2, 3, 2., 2., 6)"},
      {"(int('-12'), float('0.25'), int(-2.75), bool(0.5), str(0.1), str(2.0))",
       "(-12, 0.25, -2, True, 0.10000000000000001, 2.)"},
      {"(int(x[1, 2]), float(n[0]), bool(x[0, 0]), n[2].item())", "(5, 3., False, 2)"},
      {"annotate(List[List[float]], x.t().tolist())", "[[0., 3.], [1., 4.], [2., 5.]]"},
  });
  expect_errors({
      {"int('12a')", "'12a' is not an int"},
      {"x.item()", "it has 6 elements"},
      {"annotate(List[int], x.tolist())", "does not fit"},
  });
  expect_refusals({
      {"annotate(List[float], x[0, 0].expand([1000000000000]).tolist())", "past the limit"},
  });
}

TEST(Lists, FollowPython) {
  expect_results({
      {"a = [1, 2, 3, 4]; (a[-1], a[1:], a[::-2], a[5:], a + a[:1], a[:2] * 2, len(a))",
       "(4, [2, 3, 4], [4, 2], [], [1, 2, 3, 4, 1], [1, 2, 1, 2], 4)"},
      {"a = [1, 2]; a.extend(a); a.insert(-9, 7); a.append(a.pop(1)); a.reverse(); a", "[1, 2, 1, 2, 7]"},
      {"a = [3, 1, 2, 1]; (sorted(a), a.index(2), a.count(1), 5 in a, max(a), sum(a), a == [3])",
       "([1, 1, 2, 3], 2, 2, False, 3, 7, False)"},
      {"a = [[1], [2, 3]]; ([2, 3] in a, [2] in a, a.index([1]), a == [[1], [2, 3]], {'k': 1} in [{'k': 1}])",
       "(True, False, 0, True, True)"},
      {"a = ['b', 'c', 'a']; a.remove('c'); a.sort(); a", "[a, b]"},
      {"a = [1]; b = a; b += [2]; (a, a is b, a is list(a))", "([1, 2], True, False)"},
  });
  expect_errors({
      {"a = [1]; a[1]", "index 1 is out of range for size 1"},
      {"a = [1]; a.index(2)", "2 is not in the list"},
  });
  expect_refusals({
      {"a = [1]; a * 1000000000000", "past the limit"},
  });
}

TEST(Dicts, KeepTheOrderOfInsertion) {
  expect_results({
      {"d = {'b': 1, 'a': 2}; d['c'] = 3; d['b'] = 4; (d.keys(), d.values(), 'a' in d, len(d))",
       "([b, a, c], [4, 2, 3], True, 3)"},
      {"d = {1: 2}; (d.get(3), d.get(3, 4), d.setdefault(5, 6), d.pop(1), d.items())",
       "(None, 4, 6, 2, [(5, 6)])"},
      {"dict([(k, k * 0.5) for k in range(2)])", "{0: 0., 1: 0.5}"},
      {"d = {1: 2}; e = d.copy(); e.update({1: 3, 4: 5}); (d, e)", "({1: 2}, {1: 3, 4: 5})"},
  });
  expect_errors({
      {"d = {'a': 1}; d['b']", "'b' is not among ['a']"},
  });
}

TEST(Strings, HaveTheUsualMethods) {
  expect_results({
      {"s = ' Ab,cd '; (s.strip(), s.lower(), s.upper().split(','), s.find('cd'), s.replace(',', '--'), "
       "s[1:3])",
       "(Ab,cd,  ab,cd , [ AB, CD ], 4,  Ab--cd , Ab)"},
      {"(bin(-5), hex(255), oct(8))", "(-0b101, 0xff, 0o10)"},
      {"s = 'a b  c'; (s.split(), '-'.join(s.split(' ', 1)), s.count(' '), s.startswith('a '), "
       "s.endswith('c'), s.rjust(8, '*'))",
       "([a, b, c], a-b  c, 3, True, True, **a b  c)"},
      {"'{} and {}'.format([1.5, 2.0], (True, None))", "[1.5, 2.] and (True, None)"},
      {"(str(torch.device('cuda:1')), x.device.type, x.device == torch.device('cpu'))",
       "(cuda:1, cpu, True)"},
  });
  expect_errors({
      {"'{} {}'.format(1)", "too few arguments"},
  });
}

}  // namespace
}  // namespace rushlight::core
