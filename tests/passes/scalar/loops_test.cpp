#include <gmock/gmock.h>

#include "runtime/ir/text/value_text.h"
#include "tests/backends/harness.h"
#include "tests/backends/matchers.h"

namespace rushlight::core {
namespace {

using testing::HasSubstr;
using testing::Not;

const char* const digit_sums = R"(def forward(self, limit: int):
  total = 0
  for number in range(limit):
    while number != 0:
      total += number % 10
      number //= 10
  return total
)";

// A negative number never gets to 0.
const char* const digit_sums_from_anywhere = R"(def forward(self, first: int):
  total = 0
  for number in range(first, first + 3):
    while number != 0:
      total += number % 10
      number //= 10
  return total
)";

TEST(ScalarLoops, ANestIsOneCallOfNativeCode) {
  TestModule module(digit_sums);
  EXPECT_EQ(module.warm_up({10000}).integer(), 180000);
  EXPECT_EQ(module.last().kernel_launches, 1);
  EXPECT_EQ(module.last().optimized_calls, 1);
  EXPECT_EQ(count_of(module.graph(), "prim::Loop[native=1]"), 2);
  EXPECT_THAT(module.graph("assembly"), HasSubstr("loop at test.py"));
}

TEST(ScalarLoops, TierUpWithinTheFirstCall) {
  std::vector<std::string> events;
  EngineOptions options;
  options.on_event = [&](const std::string& kind, const std::string&) { events.push_back(kind); };
  TestModule module(digit_sums, {}, options);
  EXPECT_EQ(module.call({1000000}).integer(), 27000000);
  EXPECT_THAT(events, testing::ElementsAre("native_loop", "native_loop"));
  EXPECT_EQ(module.last().optimized_calls, 1);
  EXPECT_LE(module.last().kernel_launches, options.hot_loop_trips);
}

TEST(ScalarLoops, AnEndlessInnerLoopCanBeInterrupted) {
  struct Impatient final : Watcher {
    void look() override { interruption->request(); }
    Interruption* interruption = nullptr;
  };
  const TestModule module(digit_sums_from_anywhere);
  Engine engine({});
  Context context;
  const auto call = [&](int64_t first) {
    Values arguments{module.root(), first};
    return engine.method(module.function()).call(span_of(arguments), context).integer();
  };
  for (int round = 0; round < 3; ++round) EXPECT_EQ(call(12), 12);

  Impatient watcher;
  watcher.interruption = &context.interruption;
  watcher.patience = 1000;
  context.interruption.begin(&watcher);
  const uint64_t launches = context.counters.kernel_launches;
  EXPECT_THROW(call(-5), Interrupted);
  EXPECT_EQ(context.counters.kernel_launches, launches + 1);
  context.interruption.begin(nullptr);
  EXPECT_EQ(call(12), 12);
}

TEST(ScalarLoops, AreCompiledOnTheCompilersThreadWhileTheCallGoesOn) {
  const TestModule module(digit_sums);
  EngineOptions options;
  options.in_background = true;
  options.profile_runs = 1000;
  Engine engine(options);
  Context context;
  for (int round = 0; round < 2; ++round) {
    engine.wait_for_compiler();
    context.counters = {};
    Values arguments{module.root(), 10000};
    EXPECT_EQ(engine.method(module.function()).call(span_of(arguments), context).integer(), 180000);
  }
  EXPECT_EQ(context.counters.optimized_calls, 1);
  EXPECT_LE(context.counters.kernel_launches, options.hot_loop_trips);
}

TEST(ScalarLoops, ThePassCanBeDisabled) {
  EngineOptions options;
  options.disable_passes = {"compile_scalar_loops"};
  TestModule module(digit_sums, {}, options);
  EXPECT_EQ(module.warm_up({1000}).integer(), 13500);
  EXPECT_EQ(module.counters().kernel_launches, 0);
}

TEST(ScalarLoops, AnErrorComesAfterEachEarlierEffectAndWithItsStack) {
  const std::string source = R"(def forward(self, n: int, notes: List[int]):
  total = 0
  for i in range(n):
    if i % 1000 == 999:
      notes.append(total)
    total += __torch__.share(i)
  return total
def share(i: int):
  return 7000 // (3500 - i)
)";
  const auto failure_of = [](TestModule& module) {
    const Value notes = make_list();
    module.warm_up({3000, notes});
    try {
      module.call({5000, notes});
    } catch (const Error& error) {
      return error.what() + to_text(notes);
    }
    return std::string();
  };
  TestModule reference(source, {}, interpreted());
  TestModule module(source);
  const std::string failure = failure_of(module);
  EXPECT_EQ(failure, failure_of(reference));
  EXPECT_THAT(failure, has_in_order({"ZeroDivisionError", "in share", "in forward"}));
  module.call({3100, make_list()});
  EXPECT_EQ(module.last().kernel_launches, 4);
}

TEST(ScalarLoops, RunInARegionWithTensorWork) {
  const std::string source = R"(def forward(self, x: Tensor, n: int):
  y = x * 2
  scale = 0.
  i = 0
  while scale < n:
    i += 1
    scale += x.size(0) / i
  return y * scale
)";
  TestModule reference(source, {}, interpreted());
  TestModule module(source);
  const Value x = tensor_of(DType::F32, {2}, {1, 2});
  for (int n = 10; n < 20; ++n) EXPECT_TRUE(indistinguishable(module.call({x, n}), reference.call({x, n})));
  EXPECT_THAT(module.graph(), HasSubstr("prim::Loop[native=1]"));
  EXPECT_EQ(module.last().kernel_launches, 2);
  EXPECT_EQ(module.last().interpreted_ops, 0);
}

TEST(ScalarLoops, CarryATensorThatSeldomChanges) {
  TestModule module(R"(def forward(self, x: Tensor, n: int):
  count = 0
  for i in range(n):
    count += x.numel()
    if i % 500 == 499:
      x = torch.cat([x, x])
  return count
)");
  const Value x = tensor_of(DType::F32, {1}, {1});
  for (int n = 1200; n < 1205; ++n) EXPECT_EQ(module.call({x, n}).integer(), 500 + 1000 + 4 * (n - 1000));
  EXPECT_THAT(module.graph(), HasSubstr("prim::Loop[native=1]"));
}

TEST(ScalarLoops, ReturnANumberFromTheMiddle) {
  TestModule module(R"(def forward(self, n: int):
  for a in range(1, n):
    for b in range(a):
      if a * a - b * b == n:
        return a + b
  return -1
)");
  EXPECT_EQ(module.warm_up({101 * 127}).integer(), 127);
  EXPECT_EQ(module.last().kernel_launches, 1);
  EXPECT_EQ(module.last().optimized_calls, 1);
}

TEST(ScalarLoops, SeeAttributesThatChangeBetweenEntries) {
  TestModule module(R"(def forward(self, n: int):
  total = 0
  for i in range(n):
    total += self.step
    if i % 100 == 99:
      self.step += 1
  self.step = 1
  return total
)",
                    {{"step", 1}});
  EXPECT_EQ(module.warm_up({400}).integer(), 1000);
  EXPECT_EQ(module.last().kernel_launches, 4);
}

TEST(ScalarLoops, OneWithAFrequentEffectStaysWithTheInterpreter) {
  TestModule module(R"(def forward(self, n: int):
  odd: List[int] = []
  for i in range(n):
    if i % 2 == 1:
      odd.append(i)
  return len(odd)
)");
  EXPECT_EQ(module.warm_up({1000}).integer(), 500);
  EXPECT_THAT(module.graph(), Not(HasSubstr("native")));
  EXPECT_EQ(module.counters().kernel_launches, 0);
}

TEST(ScalarLoops, KeepMoreNumbersThanThereAreRegistersAcrossCalls) {
  std::string before, body, results;
  for (int index = 0; index < 40; ++index) {
    before += fmt::format("  i{0}, f{0} = {0}, {0}.5\n", index);
    body += fmt::format("    i{0} += i{1} // 3\n    f{0} += math.cos(f{1}) * (i{0} % 5) - abs(-f{0}) / 9\n",
                        index, (index + 7) % 40);
    results += fmt::format("i{0}, f{0}, ", index);
  }
  const std::string source = "def forward(self, n: int):\n" + before + "  for i in range(n):\n" + body +
                             "  return " + results + "n\n";
  TestModule module(source);
  EXPECT_TRUE(indistinguishable(module.warm_up({1100}), TestModule(source, {}, interpreted()).call({1100})));
  EXPECT_EQ(module.last().kernel_launches, 1);
  EXPECT_EQ(module.last().optimized_calls, 1);
}

}  // namespace
}  // namespace rushlight::core
