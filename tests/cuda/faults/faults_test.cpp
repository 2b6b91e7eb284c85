// What needs a driver that can be watched, and made to fail.

#include <gmock/gmock.h>

#include "tests/api/models.h"
#include "tests/cuda/stand_in/api.h"
#include "tests/cuda/stand_in/control.h"

namespace rushlight {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Two launches, since the sum is too long for one block.
const char* const centring = "def f(x): return x - x.expand([1 << 15, 2]).mean()";

Module load_on(const std::string& device, const std::string& model = centring) {
  Options options;
  options.device = device;
  return fixtures::load(model, options);
}

void expect_right_answer(Module& module) {
  EXPECT_THAT(fixtures::floats_in(module(fixtures::tensor_of({1, 5}))), ElementsAre(-2, 2));
}

class Faults : public testing::Test {
 protected:
  void TearDown() override {
    stand_in_set_device_count(2);
    stand_in_set_driver_version(13000);
    stand_in_set_memory(size_t{4} << 30);
    Module on_cpu = load_on("cpu");
    expect_right_answer(on_cpu);
  }
};

TEST_F(Faults, AMissingDeviceOrAnOldDriverIsNamed) {
  EXPECT_THAT([] { load_on("cuda:2"); }, testing::ThrowsMessage<Unsupported>(HasSubstr("no device cuda:2")));
  stand_in_set_driver_version(10020);
  EXPECT_THAT([] { load_on("cuda"); },
              testing::ThrowsMessage<Unsupported>(HasSubstr("too old: it has CUDA 10.2")));
  stand_in_set_device_count(0);
  EXPECT_THAT([] { load_on("cuda"); }, testing::ThrowsMessage<Unsupported>(HasSubstr("finds no device")));
}

TEST_F(Faults, ExhaustedMemoryFailsOneCall) {
  stand_in_set_memory(1 << 20);
  Module module = load_on("cuda", "def f(n: int): return torch.ones([n])[-1:]");
  for (int call = 0; call < 5; ++call) {
    EXPECT_THAT([&] { module(1 << 20); }, testing::ThrowsMessage<Error>(HasSubstr("out of GPU memory")));
    // Each fits only once the idle block of the one before has gone back to the driver.
    EXPECT_THAT(fixtures::floats_in(module(140'000 + 20'000 * call)), ElementsAre(1));
  }
}

TEST_F(Faults, EveryFailedDriverCallIsReportedAndTheModuleGoesOn) {
  for (const char* entry_point :
       {"cuCtxPushCurrent_v2", "cuMemAlloc_v2", "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2",
        "cuStreamSynchronize", "cuLaunchKernel", "cuGraphCreate", "cuGraphAddKernelNode",
        "cuThreadExchangeStreamCaptureMode", "cuGraphInstantiateWithFlags", "cuGraphLaunch"}) {
    int failures = 0;
    for (int nth = 1; nth < 12; ++nth) {
      Module module = load_on("cuda");
      stand_in_fail(entry_point, nth, CUDA_ERROR_UNKNOWN);
      for (int call = 0; call < 5; ++call) {
        try {
          expect_right_answer(module);
        } catch (const Error& error) {
          EXPECT_THAT(error.what(), HasSubstr(entry_point));
          ++failures;
        }
      }
      stand_in_fail(entry_point, 0, 0);
      expect_right_answer(module);
    }
    EXPECT_GT(failures, 0) << entry_point;
  }
}

TEST_F(Faults, AHotRegionIsOneGraphLaunchAndModulesAreLoadedOnce) {
  Module module = load_on("cuda");
  for (int call = 0; call < 4; ++call) expect_right_answer(module);
  const size_t launches = stand_in_call_count("cuLaunchKernel");
  const size_t graphs = stand_in_call_count("cuGraphLaunch");
  expect_right_answer(module);
  EXPECT_EQ(stand_in_call_count("cuLaunchKernel"), launches);
  EXPECT_EQ(stand_in_call_count("cuGraphLaunch"), graphs + 1);

  const size_t modules = stand_in_call_count("cuModuleLoadDataEx");
  Module again = load_on("cuda");
  for (int call = 0; call < 4; ++call) expect_right_answer(again);
  EXPECT_EQ(stand_in_call_count("cuModuleLoadDataEx"), modules);
}

TEST_F(Faults, OnlyLargeProductsGoToCublas) {
  Module module = load_on("cuda", "def f(n: int): return (torch.ones([n, n]) @ torch.ones([n, n]))[0, 0]");
  const size_t before = stand_in_call_count("cublasGemmStridedBatchedEx");
  EXPECT_THAT(fixtures::floats_in(module(32)), ElementsAre(32));
  EXPECT_EQ(stand_in_call_count("cublasGemmStridedBatchedEx"), before);
  EXPECT_THAT(fixtures::floats_in(module(256)), ElementsAre(256));
  EXPECT_EQ(stand_in_call_count("cublasGemmStridedBatchedEx"), before + 1);
}

TEST_F(Faults, TheCallersContextStaysCurrentAndNoMemoryIsLeft) {
  const size_t allocations = stand_in_live_allocations();
  CUcontext own = nullptr;
  ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
  ASSERT_EQ(cuCtxCreate_v2(&own, 0, 1), CUDA_SUCCESS);
  {
    Module module = load_on("cuda:0");
    for (int call = 0; call < 4; ++call) expect_right_answer(module);

    CUdeviceptr elsewhere = 0;
    ASSERT_EQ(cuMemAlloc_v2(&elsewhere, 8), CUDA_SUCCESS);
    EXPECT_THAT([&] { module(Tensor::borrow_cuda(reinterpret_cast<float*>(elsewhere), {2})); },
                testing::ThrowsMessage<Error>(HasSubstr("is on cuda:1 but the module is on cuda:0")));
    cuMemFree_v2(elsewhere);
  }
  CUcontext current = nullptr;
  cuCtxGetCurrent(&current);
  EXPECT_EQ(current, own);
  cuCtxDestroy_v2(own);
  EXPECT_EQ(stand_in_live_allocations(), allocations);
}

}  // namespace
}  // namespace rushlight
