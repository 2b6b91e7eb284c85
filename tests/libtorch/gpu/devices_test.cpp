#include "tests/libtorch/fixtures.h"

namespace rushlight::fixtures {
namespace {

TEST(StandInOnGpu, ComputesWhereTheTensorsAre) {
  ASSERT_TRUE(torch::cuda::is_available());
  const torch::Tensor x = wave(2).to(torch::kCUDA);
  EXPECT_EQ(x.device(), torch::Device("cuda:0"));
  const torch::Tensor y = (x * 2 + torch::ones({3}, torch::kCUDA)).cumsum(1);
  EXPECT_TRUE(y.is_cuda());
  EXPECT_CLOSE(y.cpu(), (wave(2) * 2 + 1).cumsum(1));
  y[1][2] = 7;
  EXPECT_EQ(y[1][2].item<float>(), 7);
  EXPECT_CLOSE(torch::from_blob(y.data_ptr(), {2, 3}, torch::kCUDA).neg().cpu(), -y.cpu());
  const torch::Tensor on_host = torch::empty({2, 3});
  on_host.copy_(y);
  EXPECT_EQ((on_host.accessor<float, 2>()[1][2]), 7);
  EXPECT_TRUE(torch::zeros_like(x, torch::kCPU).is_cpu());
  torch::cuda::synchronize();
}

TEST(StandInOnGpu, AModuleMovesThereAndBackWithItsState) {
  const torch::NoGradGuard no_grad;
  const torch::jit::Module reference = load_model("recurrent");
  torch::jit::Module moved = load_model("recurrent");
  for (const torch::Device device : {torch::kCPU, torch::kCUDA, torch::kCPU}) {
    moved.to(device);
    const auto step = [&] {
      const torch::Tensor y = moved.forward({wave(1)[0].to(device)}).toTensor();
      EXPECT_EQ(y.device().type(), device.type());
      EXPECT_CLOSE(y.cpu(), reference.forward({wave(1)[0]}).toTensor());
    };
    warm_up(moved, step, 8);
    EXPECT_GT(moved.stats().optimized_calls, 0);
    EXPECT_CLOSE(moved.attr("total").toTensor().cpu(), reference.attr("total").toTensor());
  }
  EXPECT_THROW(moved.forward({wave(1)[0].cuda()}), c10::Error);
}

TEST(StandInOnGpu, TrainsAsOnTheCpu) {
  std::vector<torch::Tensor> found;
  for (const torch::Device device : {torch::kCPU, torch::kCUDA}) {
    const torch::jit::Module net = load_model("net", device);
    torch::optim::Adam optimizer(net.parameters(), 0.05);
    const torch::Tensor x = wave(2).requires_grad_();
    warm_up(
        net, [&] { net.forward({x.to(device)}); }, 12);
    const auto step = [&] {
      optimizer.zero_grad();
      net.forward({x.to(device)}).toTensor().square().sum().backward();
      optimizer.step();
    };
    warm_up(net, step, 8);
    EXPECT_TRUE(x.grad().is_cpu());
    found.push_back(torch::cat({x.grad(), net.parameters()[0].cpu()}));
  }
  EXPECT_TRUE(torch::allclose(found[0], found[1], 1e-3, 1e-4));
}

}  // namespace
}  // namespace rushlight::fixtures
