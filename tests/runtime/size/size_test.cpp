#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "runtime/size/size_program.h"

namespace rushlight::core {
namespace {

using Values3 = std::array<int64_t, 3>;

/// An expression beside the plain integer arithmetic that it stands for.
struct Twin {
  Size size;
  std::function<int64_t(const Values3&)> plain;
};

/// Random expressions over three variables, the last of which belongs to a later stage.
class World {
 public:
  explicit World(unsigned seed) : random_(seed) {
    for (int index = 0; index < 3; ++index) {
      samples[index] = between(1, 12);
      variables[index] =
          space.add_variable(std::string(1, "abc"[index]), {1, 4000}, samples[index], index / 2);
    }
  }

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % (most - least + 1));
  }

  /// Often near the samples, so that guards pass.
  Values3 some_values() {
    Values3 values = samples;
    for (int64_t& value : values)
      value = between(0, 2) == 0 ? value : between(1, between(0, 3) == 0 ? 4000 : 14);
    return values;
  }

  Twin expression(int depth) {
    const int64_t kind = between(0, depth == 0 ? 2 : 11);
    const int64_t number = between(-6, 9);
    const size_t index = between(0, 2);
    if (kind == 0) return {number, [=](const Values3&) { return number; }};
    if (kind <= 2) return {variables[index], [=](const Values3& values) { return values[index]; }};
    const Twin a = expression(depth - 1);
    Twin b = expression(kind == 6 ? 0 : depth - 1);
    if (kind == 7 || kind == 8 || kind == 9) {
      const int64_t divisor = number == 0 ? 2 : number;
      b = kind == 9 ? Twin{variables[index], [=](const Values3& values) { return values[index]; }}
                    : Twin{divisor, [=](const Values3&) { return divisor; }};
    }
    const auto both = [&](auto apply) {
      return Twin{apply(a.size, b.size),
                  [=](const Values3& values) { return apply(a.plain(values), b.plain(values)); }};
    };
    switch (kind) {
      case 3:
      case 4: return both([](auto x, auto y) { return x + y; });
      case 5: return both([](auto x, auto y) { return x - y; });
      case 6: return both([](auto x, auto y) { return x * y; });
      case 7:
      case 9: return both([](auto x, auto y) { return floor_div(x, y); });
      case 8: return both([](auto x, auto y) { return floor_mod(x, y); });
      case 10: return both([](auto x, auto y) { return min_of(x, y); });
      default: return both([](auto x, auto y) { return max_of(x, y); });
    }
  }

  /// The size's value by the size program. Nothing if a guard fails by the end of `last_stage`.
  std::optional<int64_t> run(Size size, const Values3& values, int last_stage = 1) {
    SizeProgram program(space);
    const SizeRef result = program.ref_of(size);
    std::vector<int> slots;
    for (const Size variable : variables) slots.push_back(program.slot_of(variable));
    std::vector<int64_t> table(program.slot_count());
    for (size_t index = 0; index < 3; ++index) table[slots[index]] = values[index];
    for (int stage = 0; stage <= last_stage; ++stage) {
      if (program.run(stage, table.data()) != nullptr) return std::nullopt;
    }
    return result.in(table.data());
  }

  SizeSpace space;
  std::array<Size, 3> variables;
  Values3 samples{};

 private:
  std::mt19937 random_;
};

Condition compared(const Twin& a, const Twin& b, int64_t relation) {
  return {a.size, static_cast<Condition::Relation>(relation), b.size};
}

TEST(Size, ArithmeticAgreesWithPlainIntegersAndNeedsNoGuard) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    World world(seed);
    const Twin twin = world.expression(3);
    ASSERT_EQ(twin.size.sample(), twin.plain(world.samples)) << to_string(twin.size);
    for (int trial = 0; trial < 8; ++trial) {
      const Values3 values = world.some_values();
      ASSERT_EQ(world.run(twin.size, values), twin.plain(values)) << seed << ": " << to_string(twin.size);
    }
  }
}

TEST(Size, WhatIsProvenHoldsForAllSizes) {
  int proofs = 0;
  for (unsigned seed = 0; seed < 4000; ++seed) {
    World world(seed);
    const Twin a = world.expression(3);
    const Twin b = world.expression(2);
    const Condition condition = compared(a, b, world.between(0, 3));
    if (condition.is_constant() || !proven(condition)) continue;
    ++proofs;
    for (int trial = 0; trial < 60; ++trial) {
      const Values3 values = world.some_values();
      ASSERT_TRUE(condition.holds_for(a.plain(values), b.plain(values)))
          << seed << ": " << to_string(condition);
    }
  }
  EXPECT_GT(proofs, 200);
}

TEST(Size, DecisionsAndSimplificationsHoldWhereverTheGuardsPass) {
  int passes = 0;
  for (unsigned seed = 0; seed < 1200; ++seed) {
    World world(seed);
    const Twin early = world.expression(3);
    std::vector<std::tuple<Twin, Twin, Condition, bool>> decisions;
    for (int count = 0; count < 3; ++count) {
      const Twin a = world.expression(2);
      Twin b = world.expression(2);
      // Equalities teach the most, and seldom hold by chance.
      const int64_t gap = a.plain(world.samples) - b.plain(world.samples);
      if (world.between(0, 1) == 0)
        b = {b.size + gap, [=](const Values3& values) { return b.plain(values) + gap; }};
      const Condition condition = compared(a, b, world.between(0, 3));
      const bool answer = decide(condition);
      ASSERT_EQ(answer, condition.holds_for(a.plain(world.samples), b.plain(world.samples))) << seed;
      decisions.emplace_back(a, b, condition, answer);
    }
    world.space.seal();
    const Size simple = early.size.simplified();
    ASSERT_EQ(world.run(simple, world.samples), early.plain(world.samples)) << seed;
    for (int trial = 0; trial < 20; ++trial) {
      const Values3 values = world.some_values();
      // A size of the first stage is used before the second stage's guards are checked.
      const std::optional<int64_t> found = world.run(simple, values, stage_of(early.size));
      ASSERT_TRUE(!found || found == early.plain(values))
          << seed << ": " << to_string(early.size) << " as " << to_string(simple);
      if (!world.run(0, values)) continue;
      ++passes;
      for (const auto& [a, b, condition, answer] : decisions)
        ASSERT_EQ(condition.holds_for(a.plain(values), b.plain(values)), answer)
            << seed << ": " << to_string(condition);
    }
  }
  EXPECT_GT(passes, 4000);
}

TEST(Size, DivisionOfPolynomialsGivesBackItsDividend) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    World world(seed);
    const Size a = world.expression(2).size;
    const Size b =
        (world.variables[0] + world.between(0, 3)) * (world.variables[1] * world.between(1, 3) + 2);
    ASSERT_TRUE(same(exact_quotient(a * b, b).value_or(b), a)) << seed;
    const auto [quotient, remainder] = divide(a, b);
    ASSERT_TRUE(same(quotient * b + remainder, a)) << seed;
    ASSERT_TRUE(remainder.sample() >= 0 && remainder.sample() < b.sample()) << seed;
  }
}

TEST(Size, AStridedWindowIsProvenToStayInsideItsPaddedImage) {
  SizeSpace space;
  const Size a = floor_div(space.add_variable("h", {.least = 1}, 224) + 1, 2);
  const Size b = floor_div(space.add_variable("w", {.least = 1}, 171) + 1, 2);
  const Size last = 2 * floor_div(a + 1, 2) * (b + 2) + 2 * floor_div(b + 1, 2);
  EXPECT_TRUE(proven(last < (a + 2) * (b + 2)));
  EXPECT_FALSE(proven(last + 1 < (a + 2) * (b + 2)));
  EXPECT_EQ(to_string(3 * floor_div(a + 1, 2) - 1), "3 * ((h + 3) // 4) - 1");
}

TEST(Size, AGuardMakesEqualSizesTheSameExpression) {
  SizeSpace space;
  const Size n = space.add_variable("n", {.least = 1}, 12);
  const Size m = space.add_variable("m", {.least = 1}, 12);
  EXPECT_THROW(static_cast<void>(n.exact()), InexactSize);
  EXPECT_TRUE(decide(min_of(n, 512) == m));
  EXPECT_TRUE(decide(floor_mod(n, 4) == 0));
  EXPECT_TRUE(divides(4, n.simplified()));
  EXPECT_TRUE(same(min_of(n, 512).simplified(), m.simplified()));
  space.seal();
  EXPECT_THROW(decide(n > 8), InexactSize);
}

TEST(Size, AnOverflowFailsAGuardOrIsRefused) {
  SizeSpace space;
  const Size n = space.add_variable("n", {.least = 1}, 3);
  EXPECT_THROW(n * INT64_MAX * 2, InexactSize);
  EXPECT_TRUE(same(min_of(n, INT64_MAX), n));
  SizeProgram program(space);
  program.slot_of(n * n * n);
  const int slot = program.slot_of(n);
  std::vector<int64_t> table(program.slot_count());
  table[slot] = 1 << 20;
  EXPECT_EQ(program.run(0, table.data()), nullptr);
  table[slot] = 1 << 22;
  EXPECT_NE(program.run(0, table.data()), nullptr);
}

}  // namespace
}  // namespace rushlight::core
