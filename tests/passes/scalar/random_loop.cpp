#include "tests/passes/scalar/random_loop.h"

#include <vector>

namespace rushlight::core {
namespace {

// Each capital after a $ stands for a random piece: an Int, Float or Bool expression, or the name of a
// variable of those types (J, G, C). The first few forms of each list hold no expression.
struct Forms {
  size_t leaves;
  std::vector<std::string> texts;
};

const Forms ints{9,
                 {"$J",
                  "$J",
                  "$J",
                  "trip",
                  "3",
                  "-7",
                  "4096",
                  "6364136223846793005",
                  "self.offset",
                  "($I + $I)",
                  "($I - $I)",
                  "($I * $I)",
                  "($I // ($I | 1))",
                  "($I % ($I | 1))",
                  "($I // 8)",
                  "($I % 10)",
                  "($I % -4)",
                  "(1000 // ($I % 97))",
                  "($I & $I)",
                  "($I ^ $I)",
                  "($I << ($I % 70))",
                  "($I >> ($I % 70))",
                  "(-$J)",
                  "abs($I)",
                  "min($I, $I)",
                  "max($I, $I)",
                  "($I if $B else $I)",
                  "int(max(min($F, 1e18), -1e18))",
                  "math.floor(max(min($F, 1e6), -1e6))",
                  "int($B)",
                  "table[$I % len(table)]",
                  "math.gcd($I, 360)",
                  "__torch__.clamp($I, $I)"}};

const Forms floats{6, {"$G",           "$G",
                       "$G",           "0.5",
                       "-2.25",        "self.rate",
                       "($F + $F)",    "($F - $I)",
                       "($F * $F)",    "($F / $F)",
                       "($I / $I)",    "($F // $F)",
                       "($F % $F)",    "(-$G)",
                       "abs($F)",      "min($F, $F)",
                       "max($I, $F)",  "($F if $B else $F)",
                       "float($I)",    "math.sqrt(abs($F))",
                       "math.sin($F)", "math.tanh($F)",
                       "round($F)",    "(($F + 1.) ** 2)"}};

const Forms bools{3,
                  {"$C", "($J < $J)", "(trip % 3 == 1)", "($I <= $I)", "($I != $I)", "($I % 2 == 0)",
                   "($F < $F)", "($F >= $I)", "($F == $F)", "($F != $F)", "($B and $B)", "($B or $B)",
                   "(not $B)", "($B != $B)", "math.isnan($F)", "bool($I % 3)", "(found is None)"}};

// $S is an indented run of statements, and $N a name that is new.
const Forms statements{11,
                       {"$J = $I",
                        "$J += $I",
                        "$J ^= $I",
                        "$G = $F",
                        "$G = math.atan($G) + $F",
                        "$C = $B",
                        "a, b = b, a",
                        "c, z = __torch__.split($I)",
                        "c, d = divmod($I, 12)",
                        "found = $I if $B else None",
                        "if found is not None:\n  $J += unchecked_cast(int, found)",
                        "if $B:\n$S",
                        "if $B:\n$S\nelse:\n$S",
                        "if $B:\n$S\n  break",
                        "if $B:\n$S\n  continue",
                        "if $I % 61 == 17:\n  return a, b, c, $I, x, y, $F, p, q, found, False",
                        "if $I % 211 == 17:\n  raise ValueError('at {}'.format($J))",
                        "for $N in range($I % 5):\n  $J += $N\n$S",
                        "for $N in range($I % 9, -2, -3):\n  $J -= $N\n$S",
                        "for $N in table:\n  $J ^= $N\n$S",
                        "$N = 0\nwhile $N < 4 and $B:\n  $N += 1\n$S"}};

constexpr const char* opening =
    R"(def forward(self, trips: int, a: int, b: int, x: float, y: float, table: List[int], notes: List[int]):
  c, d, z, p, q = 1, a - b, 0.25, True, a < b
  found: Optional[int] = None
  for trip in range(trips):
)";

constexpr const char* closing = R"(
  return a, b, c, d, x, y, z, p, q, found, True
def split(n: int):
  return n >> 3, (n & 7) / 8
def clamp(n: int, limit: int):
  if n > limit:
    return limit
  return n
)";

std::string indented(const std::string& lines) {
  std::string text = "  ";
  for (const char next : lines) text += next == '\n' ? "\n  " : std::string(1, next);
  return text;
}

class Author {
 public:
  Author(std::mt19937& random, bool has_effects) : random_(random), has_effects_(has_effects) {}

  std::string block(int depth, size_t count) {
    std::string text = piece(statements, depth);
    while (--count > 0) text += "\n" + piece(statements, depth);
    if (has_effects_ && random_() % 3 == 0)
      text += "\n" + expand("if $I % 13 == 5:\n  notes.append($J)", 1, 0);
    return indented(text);
  }

 private:
  std::string piece(const Forms& forms, int depth) {
    const std::string& form = forms.texts[random_() % (depth > 0 ? forms.texts.size() : forms.leaves)];
    return expand(form, &forms == &statements ? 2 : depth - 1, depth - 1);
  }

  std::string expand(std::string_view form, int expression_depth, int depth) {
    const std::string name = "n" + std::to_string(names_++);
    std::string text;
    for (size_t at = 0; at < form.size(); ++at) {
      switch (form[at] == '$' ? form[++at] : 0) {
        case 'I': text += piece(ints, expression_depth); break;
        case 'F': text += piece(floats, expression_depth); break;
        case 'B': text += piece(bools, expression_depth); break;
        case 'J': text += "abcd"[random_() % 4]; break;
        case 'G': text += "xyz"[random_() % 3]; break;
        case 'C': text += "pq"[random_() % 2]; break;
        case 'N': text += name; break;
        case 'S': text += block(depth, 1 + random_() % 3); break;
        default: text += form[at];
      }
    }
    return text;
  }

  std::mt19937& random_;
  bool has_effects_;
  int names_ = 0;
};

}  // namespace

std::string random_loop(std::mt19937& random, bool has_effects) {
  return opening + indented(Author(random, has_effects).block(3, 2 + random() % 5)) + closing;
}

}  // namespace rushlight::core
