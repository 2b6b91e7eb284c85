#include "tests/libtorch/fixtures.h"

namespace rushlight::fixtures {
namespace {

void on_four_threads(const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  for (int index = 0; index < 4; ++index) threads.emplace_back(work, index);
}

TEST(StandInThreads, WriteAndReadDifferentElementsOfOneTensor) {
  for (const torch::ScalarType type : {torch::kDouble, torch::kFloat, torch::kLong, torch::kShort}) {
    const torch::Tensor table = torch::empty({400, 3}, type);
    on_four_threads([&](int first) {
      for (int row = first; row < 400; row += 4) {
        for (int column = 0; column < 3; ++column) table[row][column] = row * 3 + column;
        EXPECT_EQ(table[row][2].item<int>(), row * 3 + 2);
      }
    });
    EXPECT_TRUE(table.flatten().equal(torch::arange(1200, type)));
  }
}

TEST(StandInThreads, DifferentiateCallsOfOneModuleAndOfClones) {
  const torch::jit::Module net = load_model("net");
  const auto slope = [](const torch::jit::Module& module, bool differentiates) {
    const torch::Tensor x = wave(2).requires_grad_();
    const torch::Tensor y = module.forward({x}).toTensor();
    return differentiates ? torch::autograd::grad({y.square().sum()}, {x})[0] : y;
  };
  const torch::Tensor expected = slope(net, true);
  on_four_threads([&](int index) {
    const torch::jit::Module own = index < 2 ? net : net.clone();
    for (int call = 1; call <= 120; ++call) {
      const bool differentiates = call % (index * 13 + 1) == 0;
      const torch::Tensor found = slope(own, differentiates);
      if (differentiates) {
        EXPECT_CLOSE(found, expected);
      }
    }
  });
}

TEST(StandInThreads, HaveTheirOwnModeAndRandomStream) {
  const torch::NoGradGuard no_grad;
  torch::manual_seed(5);
  std::array<double, 5> draws{torch::rand({}, torch::kDouble).item<double>()};
  on_four_threads([&](int index) {
    EXPECT_TRUE(torch::GradMode::is_enabled());
    draws[index + 1] = torch::rand({}, torch::kDouble).item<double>();
  });
  EXPECT_EQ(std::set(draws.begin(), draws.end()).size(), 5);
}

}  // namespace
}  // namespace rushlight::fixtures
