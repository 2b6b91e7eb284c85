// Whether a call is recorded, deferred or left without a history. The hosts check the gradients against
// libtorch's.

#include "tests/libtorch/fixtures.h"

namespace rushlight::fixtures {
namespace {

using torch::autograd::grad;

TEST(Recording, CallsThatAreDifferentiatedRunCompiledInBothDirections) {
  const torch::jit::Module net = load_model("net");
  torch::Tensor slope;
  const auto step = [&] {
    const torch::Tensor x = wave(4).requires_grad_();
    net.forward({x}).toTensor().square().sum().backward();
    slope = x.grad();
  };
  step();
  const torch::Tensor interpreted = slope;
  warm_up(net, step, 10);
  const uint64_t optimized = net.stats().optimized_calls;
  const uint64_t launches = net.stats().kernel_launches;
  step();
  EXPECT_EQ(net.stats().optimized_calls - optimized, 2);
  EXPECT_GT(net.stats().kernel_launches, launches);
  EXPECT_CLOSE(slope, interpreted);

  const torch::Tensor x = wave(4).requires_grad_();
  const auto by_input = [&] { grad({net.forward({x}).toTensor()}, {x}, {torch::ones({4, 2})}); };
  warm_up(net, by_input, 10);
  const uint64_t compiled = net.compiled_calls();
  by_input();
  EXPECT_EQ(net.compiled_calls() - compiled, 2);
}

TEST(Recording, ADeferredCallDrawsTheSameNumbersAgain) {
  const torch::jit::Module noisy = load_model("noisy");
  warm_up(
      noisy, [&] { noisy.forward({wave(1)}); }, 14);
  const torch::Tensor y = noisy.forward({wave(1)}).toTensor();
  torch::manual_seed(1);
  y.sum().backward();
  EXPECT_TRUE(noisy.parameters()[1].grad().equal((y[0] != 0) * 2.0));
  const torch::Tensor next = torch::rand({4});
  torch::manual_seed(1);
  EXPECT_TRUE(next.equal(torch::rand({4})));
}

TEST(Recording, ADeferredCallKeepsItsArgumentsAsTheyWere) {
  const torch::jit::Module net = load_model("net");
  const torch::Tensor table = torch::arange(60, torch::kFloat).cos().view({3, 20});
  const torch::Tensor weight = net.parameters()[0];
  const auto result = [&] { return net.forward({table.select(1, 2)}).toTensor().sum(); };
  const torch::Tensor recorded = grad({result()}, {weight})[0];
  warm_up(net, result, 14);
  const torch::Tensor deferred = result();
  table.zero_();
  EXPECT_CLOSE(grad({deferred}, {weight})[0], recorded);
}

TEST(Recording, ALongChainOfDeferredCallsIsDifferentiated) {
  const torch::jit::Module step = load_script("def forward(x): return x * 1.001");
  const torch::Tensor first = torch::ones({2}, torch::dtype(torch::kDouble).requires_grad(true));
  torch::Tensor x = first;
  for (int call = 0; call < 2000; ++call) x = step.forward({x}).toTensor();
  EXPECT_NEAR(grad({x.sum()}, {first})[0][0].item<double>(), std::pow(1.001, 2000), 1e-9);
}

TEST(Recording, ADeferredResultMayTurnOutToHaveNoHistory) {
  const torch::jit::Module module = load_script("def forward(x): return x.detach() * 2");
  const torch::Tensor x = wave(1).requires_grad_();
  warm_up(
      module, [&] { module.forward({x}); }, 14);
  EXPECT_FALSE(module.forward({x}).toTensor().requires_grad());
  const torch::Tensor leaf = module.forward({x}).toTensor().requires_grad_();
  leaf.sum().backward();
  EXPECT_TRUE(leaf.grad().equal(torch::ones({1, 3})));
  EXPECT_FALSE(x.grad().defined());
}

TEST(Recording, ADeferredCallThatWritesToItsArgumentIsRefusedAndNotDeferredAgain) {
  const torch::jit::Module module =
      load_script("def forward(x, total, adds: bool):\n  if adds:\n    total.add_(x)\n  return x * 2");
  const torch::Tensor x = wave(1).requires_grad_();
  warm_up(
      module,
      [&] {
        module.forward({x, wave(1), false});
      },
      14);
  torch::Tensor total = wave(1);
  module.forward({x, total, true});
  EXPECT_REFUSED(grad({total.sum() + x.sum()}, {x}), "history has been dropped");
  module.forward({x, total = wave(1), true});
  EXPECT_TRUE(grad({total.sum()}, {x})[0].equal(torch::ones({1, 3})));
}

/// It needs a process in which no gradient has been taken, and such suites run first.
TEST(RecordingDeathTest, AStatefulModuleStopsRecordingForAHostThatWantsNoGradients) {
  const auto run = [] {
    const torch::jit::Module recurrent = load_model("recurrent");
    warm_up(recurrent, [&] { recurrent.forward({wave(1)[0]}); });
    const torch::Tensor y = recurrent.forward({wave(1)[0]}).toTensor();
    EXPECT_REFUSED(y.sum().backward(), "history has been dropped");
    EXPECT_REFUSED(recurrent.forward({wave(1)[0]}).toTensor().sum().backward(), "history has been dropped");
    recurrent.run_method("reset");
    recurrent.forward({wave(1)[0]}).toTensor().sum().backward();
    std::_Exit(testing::Test::HasFailure() || !recurrent.parameters()[0].grad().defined() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST(Recording, AHistoryIsFreedWithItsResult) {
  const torch::jit::Module net = load_model("net");
  std::array<float, 3> memory{};
  int freed = 0;
  for (int call = 0; call < 30; ++call) {
    const torch::Tensor x = torch::from_blob(
        memory.data(), {3}, [&](void*) { ++freed; }, torch::requires_grad());
    const torch::Tensor y = net.forward({x}).toTensor();
    if (call % 3 == 0) y.sum().backward();
    EXPECT_GE(freed, call - 2);
  }
}

}  // namespace
}  // namespace rushlight::fixtures
