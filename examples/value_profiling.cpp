// Adds value profiling from outside the library. A small argument that has always held the same elements,
// such as a sensor's calibration, becomes a constant behind a guard, and all that depends only on it is
// computed once.

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <rushlight/ir.hpp>

namespace {

using namespace rushlight;

/// The profile node: keeps a small float tensor for as long as it stays the same.
struct SameElements final : ir::Observer {
  void see(const Value& value) override {
    if (has_changed) return;
    const Tensor seen = value.to_tensor();
    has_changed = seen.dtype() != DType::Float32 || seen.numel() > 256;
    if (has_changed) return;
    const Tensor copy = seen.clone();
    const auto* now = copy.data<float>();
    has_changed = kept.defined() &&
                  !std::equal(now, now + copy.numel(), kept.data<float>(), kept.data<float>() + kept.numel());
    kept = copy;
  }

  Tensor kept;
  bool has_changed = false;
};

struct ValueProfiling final : ir::Pass {
  std::string name() const override { return "value_profiling"; }

  void instrument(const ir::Graph& graph) override {
    for (const ir::Var& argument : graph.parameters()) {
      if (argument.type() == "Tensor") argument.observe(std::make_shared<SameElements>());
    }
  }

  void rewrite(const ir::Graph& graph) override {
    for (const ir::Var& argument : graph.parameters()) {
      const auto seen = std::static_pointer_cast<SameElements>(argument.observer());
      if (seen && !seen->has_changed) argument.assume(seen->kept);
    }
  }
};

/// Prints the time of a call, and an answer from before and after the calibration changes.
double measure(const char* title, Options options) {
  options.background_compile = false;
  Module module = Module::load(EXAMPLES_FOLDER "/value_profiling.py", options);
  std::array<float, 48> readings{};
  std::array<float, 144> calibration{};
  for (size_t i = 0; i < calibration.size(); ++i) calibration[i] = i % 13 == 0 ? 2 : 0.01F;
  const auto call = [&](int step) {
    readings[0] = static_cast<float>(step % 7);
    const Value result =
        module(Tensor::borrow(readings.data(), {4, 12}), Tensor::borrow(calibration.data(), {12, 12}));
    return *result.to_tensor().data<float>();
  };
  double best = 1e9;
  for (int round = 0; round < 20; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < 500; ++step) call(step);
    best = std::min(
        best,
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / 500);
  }
  const float before = call(1);
  calibration[0] = 3;
  const float after = call(1);
  std::printf("%s: %.2f us; answers %.5f and %.5f; guard failures: %" PRIu64 "\n", title, best, before, after,
              module.stats().guard_failures);
  return best;
}

}  // namespace

int main() try {
  Options with_pass;
  with_pass.passes = {std::make_shared<ValueProfiling>()};
  const double plain = measure("without the pass", {});
  std::printf("%.1f times as fast\n", plain / measure("with the pass", with_pass));
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
