// Runs a small recurrent controller until it is optimized, times it, and then makes a guard fail.

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <random>
#include <rushlight/rushlight.hpp>

namespace {

constexpr int64_t inputs = 48;
constexpr int64_t hidden = 64;
constexpr int64_t actions = 12;

constexpr const char* model_path = EXAMPLES_FOLDER "/demo.py";

using Arguments = std::vector<rushlight::Value>;

Arguments make_arguments(int64_t batch) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, 0.2F);
  const auto matrix = [&](int64_t rows, int64_t columns) {
    rushlight::Tensor tensor = rushlight::Tensor::zeros({rows, columns});
    std::generate_n(tensor.mutable_data<float>(), tensor.numel(), [&] { return normal(random); });
    return tensor;
  };
  return {matrix(batch, inputs), matrix(batch, hidden), matrix(inputs, 2 * hidden),
          matrix(hidden, 2 * hidden), matrix(hidden, actions)};
}

rushlight::Module load(const std::string& tier) {
  rushlight::Options options;
  options.tier = tier;
  options.background_compile = false;
  return rushlight::Module::load(model_path, options);
}

/// Makes one call, says how it ran, and compares its answer with the reference's.
void show_call(rushlight::Module& module, rushlight::Module& reference, const Arguments& arguments) {
  const rushlight::Stats before = module.stats();
  const rushlight::Tensor got = module.call("forward", arguments).to_tensor().contiguous();
  const rushlight::Stats after = module.stats();
  const rushlight::Tensor wanted = reference.call("forward", arguments).to_tensor().contiguous();

  float difference = 0;
  for (int64_t i = 0; i < got.numel(); ++i) {
    difference = std::max(difference, std::abs(got.data<float>()[i] - wanted.data<float>()[i]));
  }
  const char* how = after.optimized_calls > before.optimized_calls ? "optimized" : "profiled";
  if (after.guard_failures > before.guard_failures) how = "guard failed";
  std::printf("  call %" PRIu64 ", batch %" PRId64 ": %-12s %2" PRIu64 " operators interpreted, %" PRIu64
              " kernels launched, differs by %.1g\n",
              after.calls, got.sizes()[0], how, after.interpreted_ops - before.interpreted_ops,
              after.kernel_launches - before.kernel_launches, difference);
}

/// The best of several rounds, which leaves out whatever else the machine was doing.
double microseconds_a_call(const rushlight::Method& method, const Arguments& arguments) {
  constexpr int rounds = 10;
  constexpr int calls = 500;
  double best = HUGE_VAL;
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) method.call(arguments);
    const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count() / calls);
  }
  return best;
}

void run_demo() {
  rushlight::Module module = load("auto");
  rushlight::Module reference = load("interpreter");
  const Arguments arguments = make_arguments(1);
  std::printf("The model is %s.\n\n", model_path);

  std::printf("The first calls are profiled. Then the model runs as machine code for the shapes seen:\n");
  for (int call = 0; call < 4; ++call) show_call(module, reference, arguments);

  std::printf("\nAnother batch size fails a guard and falls back, and the old one is still fast:\n");
  show_call(module, reference, make_arguments(3));
  show_call(module, reference, arguments);

  const double slow = microseconds_a_call(reference.method("forward"), arguments);
  const double fast = microseconds_a_call(module.method("forward"), arguments);
  std::printf("\nA call takes %.2f us interpreted and %.2f us optimized: %.1f times as fast.\n", slow, fast,
              slow / fast);
}

}  // namespace

int main() {
  try {
    run_demo();
  } catch (const rushlight::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
