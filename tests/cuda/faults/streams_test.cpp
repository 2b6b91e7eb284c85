// Memory, streams and graphs, seen through a driver that runs nothing before it must.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "cuda/memory.h"
#include "tests/api/models.h"
#include "tests/cuda/stand_in/api.h"
#include "tests/cuda/stand_in/control.h"

namespace rushlight {
namespace {

using fixtures::Floats;
using testing::ElementsAre;
using testing::HasSubstr;

/// A host with CUDA code of its own, and two streams.
class GpuHost : public testing::Test {
 protected:
  GpuHost() {
    for (CUstream* stream : {&first_, &second_})
      EXPECT_EQ(cuStreamCreate(stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
  }

  static Module load(const std::string& source, CUstream stream) {
    Options options;
    options.device = "cuda";
    Module module = fixtures::load(source, options);
    module.set_cuda_stream(stream);
    return module;
  }

  static CUdeviceptr address_of(const Tensor& tensor) {
    return reinterpret_cast<CUdeviceptr>(tensor.cuda_data());
  }

  Tensor on_gpu(const Floats& numbers) {
    CUdeviceptr address = 0;
    EXPECT_EQ(cuMemAlloc_v2(&address, numbers.size() * sizeof(float)), CUDA_SUCCESS);
    const Tensor tensor = Tensor::borrow_cuda(reinterpret_cast<float*>(address), {std::ssize(numbers)});
    write(tensor, numbers);
    return tensor;
  }

  static void write(const Tensor& tensor, const Floats& numbers) {
    cuMemcpyHtoDAsync_v2(address_of(tensor), numbers.data(), numbers.size() * sizeof(float), nullptr);
    cuStreamSynchronize(nullptr);
  }

  static Floats read(const Tensor& tensor, CUstream stream) {
    Floats numbers(tensor.sizes()[0]);
    EXPECT_EQ(
        cuMemcpyDtoHAsync_v2(numbers.data(), address_of(tensor), numbers.size() * sizeof(float), stream),
        CUDA_SUCCESS);
    return numbers;
  }

  /// How often the work calls an entry point.
  static size_t calls_of(const char* entry_point, const std::function<void()>& work) {
    const size_t before = stand_in_call_count(entry_point);
    work();
    return stand_in_call_count(entry_point) - before;
  }

  const core::cuda::Current current_{core::cuda::Gpu::open(0)};
  CUstream first_ = nullptr;
  CUstream second_ = nullptr;
};

TEST_F(GpuHost, AReaderOnTheFormerStreamSeesItsResult) {
  Module module = load("def f(x): return x * 2", first_);
  const Tensor seen = on_gpu({0});
  const Tensor one = on_gpu({1});
  const Tensor five = on_gpu({5});
  for (int round = 0; round < 4; ++round) {
    module.set_cuda_stream(first_);
    std::optional<Tensor> result = module(one).to_tensor();
    module.set_cuda_stream(second_);
    cuMemcpyDtoDAsync_v2(address_of(seen), address_of(*result), sizeof(float), first_);
    result.reset();
    // These take every block that there is.
    const std::vector<Value> later{module(five), module(five), module(five), module(five)};
    EXPECT_THAT(read(later[3].to_tensor(), second_), ElementsAre(10));
    EXPECT_THAT(read(seen, first_), ElementsAre(2));
  }
}

TEST_F(GpuHost, AResultThatAnotherStreamHasTakenOutlivesItsReaders) {
  Module maker = load("def f(x): return x + 1", first_);
  Module reader = load("def f(x): return x * 2", second_);
  const Tensor x = on_gpu({0});
  std::vector<Tensor> results;
  const size_t allocations = calls_of("cuMemAlloc_v2", [&] {
    for (float call = 0; call < 200; ++call) {
      write(x, {call});
      results.push_back(reader(maker(x)).to_tensor());
      cuStreamSynchronize(first_);
    }
  });
  for (float call = 0; const Tensor& result : results)
    EXPECT_THAT(read(result, second_), ElementsAre(2 * ++call));
  EXPECT_LT(allocations, results.size() + 80);
}

TEST_F(GpuHost, DestroyingAModuleWaitsForWhatIsQueued) {
  const Tensor x = on_gpu({1, 3});
  for (int calls = 1; calls < 5; ++calls) {
    write(x, {1, 3});
    {
      Module module = load("def f(x): x.add_(x.expand([1 << 15, 2]).mean() * 0 + torch.arange(2.))", first_);
      for (int call = 0; call < calls; ++call) module(x);
    }
    EXPECT_THAT(read(x, first_), ElementsAre(1, 3 + calls));
  }
}

TEST_F(GpuHost, AMissFreesOnlyTheLongestIdleBlocks) {
  const auto memory = std::make_shared<core::cuda::StreamMemory>(core::cuda::Gpu::open(0));
  for (const size_t megabytes : {48, 96, 128}) memory->allocate(megabytes << 20);
  EXPECT_EQ(calls_of("cuMemFree_v2", [&] { memory->allocate(1); }), 1);
  EXPECT_EQ(calls_of("cuMemAlloc_v2", [&] { memory->allocate(96 << 20); }), 0);
}

TEST_F(GpuHost, AnLstmCallIsOneGraphLaunchAndCopiesNothing) {
  for (const int64_t width : {4, 200}) {
    Module module = load(fmt::format(R"(
def f(x):
  zeros = torch.zeros([1, 1, {0}])
  weights = [torch.full([4 * {0}, 1], 0.1), torch.full([4 * {0}, {0}], 0.01)]
  return torch.lstm(x.view([-1, 1, 1]), [zeros, zeros], weights, False, 1, 0., False, False, False)[0][:, 0, 0] * 1
)",
                                     width),
                         first_);
    for (size_t call = 0; call < 14; ++call) {
      const Tensor x = on_gpu(Floats(3 + call % 7, 1));
      const size_t others =
          stand_in_call_count("cuLaunchKernel") + stand_in_call_count("cuMemcpyHtoDAsync_v2");
      const size_t graphs = calls_of("cuGraphLaunch", [&] { module(x); });
      if (call < 10) continue;
      EXPECT_EQ(graphs, 1) << module.method("forward").graph();
      EXPECT_EQ(stand_in_call_count("cuLaunchKernel") + stand_in_call_count("cuMemcpyHtoDAsync_v2"), others);
    }
  }
}

TEST_F(GpuHost, ALibrarysCallIsInTheGraphUnlessItsOperandsKeepMoving) {
  Module module = load(R"(
def f(x):
  image = (x.view([256, 256]) @ x.view([256, 256])).view([1, 64, 32, 32])
  return torch.conv2d(image, (x[:29 * 64 * 9] * 2).view([29, 64, 3, 3]), None, 1, 1)[0, 0, 0, :2] * 1
)",
                       first_);
  EXPECT_GT(calls_of("cudnnConvolutionForward", [&] { module.prepare({on_gpu(Floats(1 << 16, 1))}); }), 0);
  for (const float value : {1, 2, 4}) {
    const Tensor x = on_gpu(Floats(1 << 16, value));
    const size_t convolutions = stand_in_call_count("cudnnConvolutionForward");
    const size_t products = stand_in_call_count("cublasGemmStridedBatchedEx");
    Value result;
    const size_t captures = calls_of("cuStreamBeginCapture_v2", [&] { result = module(x); });
    if (value == 4) {
      EXPECT_EQ(captures, 0);
      EXPECT_EQ(stand_in_call_count("cudnnConvolutionForward"), convolutions);
      EXPECT_EQ(stand_in_call_count("cublasGemmStridedBatchedEx"), products + 1);
    }
    const float tap = 2 * 256 * 64 * value * value * value;
    EXPECT_THAT(read(result.to_tensor(), first_), ElementsAre(4 * tap, 6 * tap));
  }
}

TEST_F(GpuHost, ASpoiltCaptureFailsNoCall) {
  Module module = load("def f(x): return (x.view([256, 256]) @ x.view([256, 256]))[0, :2] * 1", first_);
  const Tensor x = on_gpu(Floats(1 << 16, 1));
  module.prepare({x});
  stand_in_fail("cuStreamBeginCapture_v2", 1, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  EXPECT_THAT(read(module(x).to_tensor(), first_), ElementsAre(256, 256));
}

TEST_F(GpuHost, DestroyingAModuleSparesACaptureAndLeaksNothing) {
  const Tensor x = on_gpu({1, 0});
  const auto warmed_up = [&](CUstream stream) {
    Module module = load("def f(x): return x * torch.arange(2.)", stream);
    for (int call = 0; call < 4; ++call) module(x);
    return module;
  };
  const size_t allocations = stand_in_live_allocations();
  std::vector<Module> modules;
  for (const CUstream stream : {first_, second_, CUstream{}}) modules.push_back(warmed_up(stream));
  ASSERT_EQ(cuStreamBeginCapture_v2(first_, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
  while (modules.size() > 1) modules.pop_back();
  CUgraph graph = nullptr;
  EXPECT_EQ(cuStreamEndCapture(first_, &graph), CUDA_SUCCESS);
  modules.clear();
  EXPECT_EQ(stand_in_live_allocations(), allocations);
}

TEST_F(GpuHost, AHotCallCanBeCapturedAndKeepsItsMemory) {
  Module module = load("def f(x): return x - x.expand([1 << 15, 2]).mean(), x + 1", first_);
  const Tensor x = on_gpu({1, 5});
  for (int call = 0; call < 3; ++call) module(x);
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  ASSERT_EQ(cuStreamBeginCapture_v2(first_, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
  const Tensor kept = module(x)[0].to_tensor();
  ASSERT_EQ(cuStreamEndCapture(first_, &graph), CUDA_SUCCESS);
  ASSERT_EQ(cuGraphInstantiateWithFlags(&executable, graph, 0), CUDA_SUCCESS);
  const Value later = module(x);
  cuStreamSynchronize(first_);
  write(x, {10, 30});
  ASSERT_EQ(cuGraphLaunch(executable, first_), CUDA_SUCCESS);
  EXPECT_THAT(read(kept, first_), ElementsAre(-10, 10));
  EXPECT_THAT(read(later[0].to_tensor(), first_), ElementsAre(-2, 2));
  EXPECT_THAT(read(later[1].to_tensor(), first_), ElementsAre(2, 6));
}

TEST_F(GpuHost, WhatAGraphCouldNotRepeatIsRefusedDuringACapture) {
  const Tensor x = on_gpu({1, 0});
  for (const auto& [expression, calls, reason] : {std::tuple("x + 1", 0, "not hot"),
                                                  {"torch.rand_like(x)", 4, "random numbers"},
                                                  {"x[x.long()]", 4, "waits for a check"},
                                                  {"x * float(x.sum())", 4, "on the host"}}) {
    Module module = load(std::string("def f(x): return ") + expression, first_);
    for (int call = 0; call < calls; ++call) module(x);
    ASSERT_EQ(cuStreamBeginCapture_v2(first_, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
    EXPECT_THAT([&] { module(x); }, testing::ThrowsMessage<Error>(HasSubstr(reason)));
    CUgraph graph = nullptr;
    EXPECT_EQ(cuStreamEndCapture(first_, &graph), CUDA_SUCCESS);
    EXPECT_NO_THROW(module(x));
  }
}

}  // namespace
}  // namespace rushlight
