// CI runs these under ThreadSanitizer too.

#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <thread>

#include "tests/api/models.h"

namespace rushlight::fixtures {
namespace {

using testing::ElementsAre;

constexpr int thread_count = 8;
constexpr int calls_per_phase = 12;

void on_threads(const std::function<void(int)>& work) {
  std::latch ready(thread_count);
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int index = 0; index < thread_count; ++index) {
    threads.emplace_back([&, index] {
      ready.arrive_and_wait();
      work(index);
    });
  }
}

Floats ramp(int count, int start) {
  Floats elements(count);
  for (float& element : elements) element = static_cast<float>(start++ % 7 - 3);
  return elements;
}

/// With and without the compiler's thread.
class Threads : public testing::TestWithParam<bool> {
 protected:
  static Module load_cold(const std::string& bytes, Options options = {}) {
    options.background_compile = GetParam();
    return Module::load_from_memory(bytes.data(), bytes.size(), options);
  }

  /// The second phase finds whatever the first has had compiled.
  static void in_two_phases(const Module& module, const std::function<void(int thread, int call)>& work) {
    for (const int first : {0, calls_per_phase}) {
      on_threads([&](int thread) {
        for (int call = first; call < first + calls_per_phase; ++call) work(thread, call);
      });
      module.wait_for_compiler();
    }
  }

  static std::vector<Module> clones_of(const Module& module) {
    std::vector<Module> clones;
    while (clones.size() < thread_count) clones.push_back(module.clone());
    return clones;
  }

  static uint64_t total(const std::vector<Module>& modules, uint64_t Stats::*counter) {
    uint64_t sum = 0;
    for (const Module& module : modules) sum += module.stats().*counter;
    return sum;
  }

  /// Compares clones, whose arguments have `size_of(thread, call)` elements, with one interpreted module.
  static std::vector<Module> check_clones(const std::string& script, int (*size_of)(int, int),
                                          const Options& options = {}) {
    Options interpreted;
    interpreted.tier = "interpreter";
    Module reference = load(script, interpreted);
    std::vector<Module> clones = clones_of(load_cold(script, options));
    in_two_phases(clones[0], [&](int thread, int call) {
      const Floats elements = ramp(size_of(thread, call), thread + call);
      EXPECT_EQ(floats_in(clones[thread](tensor_of(elements))), floats_in(reference(tensor_of(elements))));
    });
    EXPECT_GT(total(clones, &Stats::optimized_calls), 0);
    return clones;
  }
};

TEST_P(Threads, TakeTurnsOnOneColdModuleWhichCompilesOnce) {
  Module module = load_cold(stateful_model());
  in_two_phases(module, [&](int, int) { module.call("accumulate", {tensor_of({1, 2})}); });
  constexpr float calls = 2 * calls_per_phase * thread_count;
  EXPECT_THAT(floats_in(module.get_attribute("total")), ElementsAre(calls, 2 * calls));
  EXPECT_EQ(module.stats().versions, 1);
  EXPECT_GE(module.stats().optimized_calls, calls_per_phase * thread_count);
}

TEST_P(Threads, ColdClonesWithStateShareOneVersion) {
  std::vector<Module> clones = clones_of(load_cold(stateful_model()));
  in_two_phases(clones[0], [&](int thread, int call) {
    EXPECT_THAT(floats_in(clones[thread].call("accumulate", {tensor_of({1, static_cast<float>(thread)})})),
                ElementsAre(call + 1, thread * (call + 1)));
  });
  EXPECT_EQ(total(clones, &Stats::versions), 1);
  for (const Module& clone : clones) EXPECT_GE(clone.stats().optimized_calls, calls_per_phase);
}

TEST_P(Threads, ClonesWithChangingSizesLogTheirEvents) {
  std::atomic<int> compiles = 0;
  Options options;
  options.on_event = [&](const Event& event) { compiles += event.kind == "compile" ? 1 : 0; };
  options.trace = testing::TempDir() + (GetParam() ? "background" : "foreground") + "-threads-trace.json";
  const auto clones = check_clones(
      "def f(x): return (x * 2 - 1).relu() + x.sum()",
      [](int thread, int call) { return 2 + thread * 5 + call; }, options);
  EXPECT_EQ(compiles, total(clones, &Stats::versions));
  std::remove(options.trace.c_str());
}

TEST_P(Threads, ClonesMeetCutsLoopsAndWrongGuesses) {
  Options options;
  options.thresholds = {{"hot_loop_trips", 4}, {"late_misses", 2}};
  options.guard_failure_rate = 0.05;
  check_clones(R"(
def f(x):
  y = x * 1
  for trip in range(int(x[0]) + 9):
    y = y * -1 + x
  if bool(y.sum() > 0):
    y = y + 1
  return y[y > -2] * 2
)",
               [](int, int) { return 6; }, options);
}

TEST_P(Threads, ClonesTakeGradients) {
  check_clones(R"(
def f(x):
  x = x.detach().requires_grad_()
  (x * x * x).sum().backward()
  return x.grad
)",
               [](int, int) { return 5; });
}

TEST_P(Threads, OneCloneChangesItsWeightsAndAnotherLooksOn) {
  std::vector<Module> clones = clones_of(load_cold(stateful_model()));
  const std::string path =
      testing::TempDir() + (GetParam() ? "background" : "foreground") + "-threads-profile.json";
  in_two_phases(clones[0], [&](int thread, int call) {
    const auto weight = static_cast<float>(thread == 0 ? call / 4 : 2);
    if (thread == 0 && call % 4 == 0) clones[0].set_attribute("weight", tensor_of({weight, 3}));
    if (thread == 1) clones[1].save_profile(path);
    if (thread == 2) clones[2].prepare({tensor_of({1, 1})});
    if (thread == 3) clones[3].method("forward").graph("profiled");
    EXPECT_THAT(floats_in(clones[thread](tensor_of({1, 1}))), ElementsAre(weight, 3));
  });
  EXPECT_GE(clones[7].stats().optimized_calls, calls_per_phase);
  std::remove(path.c_str());
}

TEST_P(Threads, AModuleMayGoWhileItIsBeingCompiled) {
  on_threads([](int thread) {
    for (int round = 0; round < 3; ++round) {
      Module module = load_cold("def f(x): return (x * 2).tanh() * 0 + x");
      for (int call = 0; call < 3 + thread % 2; ++call)
        EXPECT_THAT(floats_in(module(tensor_of({1, 2}))), ElementsAre(1, 2));
    }
  });
}

INSTANTIATE_TEST_SUITE_P(InBackground, Threads, testing::Bool());

}  // namespace
}  // namespace rushlight::fixtures
