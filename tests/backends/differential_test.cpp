#include <cstdlib>

#include "interpreter/machine.h"
#include "operators/elementwise/copy.h"
#include "tests/backends/harness.h"
#include "tests/backends/random_program.h"

namespace rushlight::core {
namespace {

constexpr int calls_per_program = 14;

int from_environment(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

/// Mostly alike, so that they run optimized, and now and then different in one way.
Values random_arguments(const Shape& sizes, DType dtype, std::mt19937& random) {
  const auto seldom = [&] { return random() % 12 == 0; };
  const auto values = dtype == DType::F32 ? awkward_values : exact_values;
  TensorRef a = values(seldom() ? DType::F64 : dtype, sizes, random);
  if (seldom()) a = values(dtype, {sizes[1], sizes[0]}, random)->view(sizes, {1, sizes[0]});
  const TensorRef b = seldom() && sizes[0] > 0 ? a->view(Shape{sizes[1]}, {a->strides()[1]})
                                               : values(dtype, {sizes[1]}, random);
  return {a, b, seldom() ? random() % 4 : 2, static_cast<double>(random() % 9) / 4 - 1, seldom()};
}

std::vector<EngineOptions> every_tier(std::mt19937& random) {
  const std::string optional_passes[] = {"fold_weights",     "share_common_nodes", "remove_dead_code",
                                         "fold_constants",   "fuse_kernels",       "pack_weights",
                                         "plan_arena",       "choose_layouts",     "drop_round_trips",
                                         "hoist_from_loops", "fuse_loops"};
  std::vector<EngineOptions> tiers;
  for (const EngineOptions& target : compiled_targets()) {
    tiers.push_back(target);
    EngineOptions& shaken = tiers.emplace_back(target);
    shaken.guard_failure_rate = 0.15;
    shaken.profile_runs = static_cast<int64_t>(random() % 3);
    shaken.max_versions = 3;
    shaken.hot_loop_trips = 1 + static_cast<int64_t>(random() % 8);
    shaken.late_misses = 2;
    shaken.chunk_trips = 2;
    if (random() % 2 == 0) shaken.unrolled_operators = static_cast<int64_t>(random() % 2) * 8;
    shaken.slice_bytes = shaken.slice_cycles = shaken.forwarded_elements = 1;
    if (random() % 2 == 0) shaken.disable_passes = {optional_passes[random() % std::size(optional_passes)]};
  }
  return tiers;
}

struct Tally {
  uint64_t runs = 0, runs_with_varying_sizes = 0, runs_with_kernels = 0, guard_failures = 0, errors = 0,
           calls = 0;
};

/// Turns the attributes that have the arguments' sizes into arguments.
std::string with_all_sizes_passed(std::string program) {
  const auto replace = [&](std::string_view old, std::string_view replacement) {
    for (size_t at = 0; (at = program.find(old, at)) != std::string::npos; at += replacement.size())
      program.replace(at, old.size(), replacement);
  };
  replace("flag: bool", "flag: bool, weight: Tensor, state: Tensor");
  replace("self.weight", "weight");
  replace("self.state", "state");
  return program;
}

struct ProgramKind {
  bool takes_gradients = false;
  bool sizes_vary = false;
};

/// Repeats one call, with the first guard or kernel failing, then the second, and so on.
void fail_each_point(const std::string& program, const Attributes& attributes, const Values& arguments,
                     double tolerance) {
  EngineOptions options = compiled_targets().at(0);
  options.fault_injector = std::make_shared<FaultInjector>();
  TestModule reference(program, attributes, interpreted());
  TestModule module(program, attributes, options);
  for (int point = -4; !options.fault_injector->is_armed(); ++point) {
    options.fault_injector->fail_after(point);
    ASSERT_TRUE(indistinguishable(outcome(module, arguments), outcome(reference, arguments), tolerance))
        << "at point " << point << "\n"
        << program;
  }
}

void check_program(int seed, ProgramKind kind, Tally& tally) {
  const bool takes_gradients = kind.takes_gradients;
  const DType dtype = takes_gradients ? DType::F64 : DType::F32;
  std::mt19937 random(seed);
  const int64_t choices[] = {1, 2, 3, 5, 8, 16, 17, 33, 67};
  const Shape sizes = kind.sizes_vary ? Shape{2, 5} : Shape{choices[random() % 7], choices[random() % 9]};
  std::string program = random_program(sizes, random, takes_gradients);
  if (kind.sizes_vary) program = with_all_sizes_passed(program);
  const uint64_t varying_dims = kind.sizes_vary ? 1 + random() % 3 : 0;
  const Attributes attributes{{"weight", exact_values(dtype, sizes, random)},
                              {"state", exact_values(dtype, sizes, random)},
                              {"kept", exact_values(dtype, {1}, random)},
                              {"count", 1}};
  TestModule reference(program, attributes, interpreted());
  std::vector<std::pair<Values, Value>> calls;
  for (int call = 0; call < calls_per_program; ++call) {
    Shape now = sizes;
    for (const size_t dim : {0, 1}) {
      if ((varying_dims >> dim & 1) != 0)
        now[dim] += static_cast<int64_t>(random() % 40) - (call > 8 ? sizes[dim] : 0);
    }
    // Far from the sizes that the version was compiled for. Products are square in the first dimension.
    const bool is_large = call == 8 && seed % 6 == 1;
    if (is_large && varying_dims == 1) now[0] = 100 + static_cast<int64_t>(random() % 200);
    if (is_large && varying_dims > 1) now[1] = 500 + static_cast<int64_t>(random() % 2500);
    Values arguments = random_arguments(now, dtype, random);
    if (kind.sizes_vary && seed % 2 == 0) arguments[2] = random() % 6;
    while (kind.sizes_vary && arguments.size() < 7) arguments.emplace_back(exact_values(dtype, now, random));
    calls.emplace_back(arguments, outcome(reference, arguments));
    tally.errors += children_of(calls.back().second)[0].is(Value::Tag::String) ? 1 : 0;
    ++tally.calls;
  }
  if (seed % 2 == 0) fail_each_point(program, attributes, calls[0].first, takes_gradients ? 1e-6 : 0);
  for (const EngineOptions& options : every_tier(random)) {
    TestModule module(program, attributes, options);
    for (const auto& [arguments, wanted] : calls) {
      ASSERT_TRUE(indistinguishable(outcome(module, arguments), wanted, takes_gradients ? 1e-6 : 0))
          << options.isa << ", call " << module.counters().calls << "\n"
          << program;
    }
    ++tally.runs;
    tally.runs_with_varying_sizes += kind.sizes_vary && module.calls_with_varying_sizes() > 1 ? 1 : 0;
    tally.runs_with_kernels +=
        module.counters().optimized_calls > 0 && module.counters().kernel_launches > 0 ? 1 : 0;
    tally.guard_failures += module.counters().guard_failures;
  }
}

// RUSHLIGHT_FIRST_SEED and RUSHLIGHT_SEEDS choose a longer run.
void check_programs(int usual_count, ProgramKind kind) {
  const int first = from_environment("RUSHLIGHT_FIRST_SEED", 0);
  const int count =
      from_environment("RUSHLIGHT_SEEDS", compiled_targets().at(0).gpu ? usual_count / 5 : usual_count);
  Tally tally;
  for (int seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    check_program(seed, kind, tally);
  }
  if (kind.sizes_vary) {
    EXPECT_GT(tally.runs_with_varying_sizes, tally.runs * 4 / 10);
    return;
  }
  EXPECT_GT(tally.runs_with_kernels, tally.runs * 8 / 10);
  EXPECT_GT(tally.guard_failures, tally.runs);
  EXPECT_TRUE(tally.errors > 0 || kind.takes_gradients);
  EXPECT_LT(tally.errors, tally.calls / 4);
}

TEST(Differential, RandomProgramsBehaveAlikeInEveryTier) { check_programs(300, {}); }
TEST(Differential, RandomGradientsAreAlikeInEveryTier) { check_programs(100, {.takes_gradients = true}); }

TEST(Differential, RandomProgramsBehaveAlikeAsSizesVary) {
  check_programs(150, {.sizes_vary = true});
  check_programs(40, {.takes_gradients = true, .sizes_vary = true});
}

}  // namespace
}  // namespace rushlight::core
