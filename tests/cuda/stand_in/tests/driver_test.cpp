#include <thread>

#include "tests/cuda/stand_in/tests/fixture.h"

namespace stand_in {
namespace {

using Driver = StandIn;

TEST_F(Driver, DescribesItselfAsItIsSet) {
  char name[64];
  EXPECT_OK(cuDeviceGetName(name, sizeof name, 1));
  EXPECT_THAT(name, HasSubstr("simulated"));
  const char* text = nullptr;
  EXPECT_OK(cuGetErrorName(CUDA_ERROR_OUT_OF_MEMORY, &text));
  EXPECT_STREQ(text, "CUDA_ERROR_OUT_OF_MEMORY");
  EXPECT_EQ(cuGetErrorString(static_cast<CUresult>(12345), &text), CUDA_ERROR_INVALID_VALUE);
  int number = 0;
  EXPECT_EQ(cuDeviceGet(&number, 2), CUDA_ERROR_INVALID_DEVICE);
  stand_in_set_driver_version(11040);
  EXPECT_OK(cuDriverGetVersion(&number));
  EXPECT_EQ(number, 11040);
  stand_in_set_device_count(0);
  EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE);
}

TEST_F(Driver, FailsTheChosenCallOnce) {
  const size_t before = stand_in_call_count("cuCtxSynchronize");
  stand_in_fail("cuCtxSynchronize", 2, CUDA_ERROR_UNKNOWN);
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_UNKNOWN);
  EXPECT_OK(cuCtxSynchronize());
  stand_in_fail("cuCtxSynchronize", 1, CUDA_ERROR_UNKNOWN);
  stand_in_fail("cuCtxSynchronize", 0, 0);
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_EQ(stand_in_call_count("cuCtxSynchronize"), before + 4);
}

TEST_F(Driver, MemoryRunsOutAndComesBack) {
  stand_in_set_memory(1000);
  const CUdeviceptr first = allocate(600);
  CUdeviceptr second = 0;
  EXPECT_EQ(cuMemAlloc_v2(&second, 401), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cuMemAlloc_v2(&second, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFree_v2(first + 8), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuMemFree_v2(first));
  EXPECT_EQ(cuMemFree_v2(first), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuMemAlloc_v2(&second, 1000));
  EXPECT_EQ(stand_in_live_allocations(), 1);
}

TEST_F(Driver, TheHostCannotReadDeviceMemory) {
  const auto* pointer = reinterpret_cast<const volatile int*>(allocate(4));
  EXPECT_DEATH(static_cast<void>(*pointer), "");
}

TEST_F(Driver, CopiesAndFillsStayInBounds) {
  const CUdeviceptr data = allocate(12);
  uint32_t host[4] = {};
  EXPECT_EQ(cuMemcpyHtoDAsync_v2(data, host, 13, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoHAsync_v2(pinned_word(0), data, 8, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoHAsync_v2(reinterpret_cast<void*>(data), data, 4, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoDAsync_v2(data + 4, data, 8, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD32Async(data + 2, 0, 1, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD32Async(data, 0, 4, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuMemsetD8Async(data, 1, 4, nullptr));
  EXPECT_OK(cuMemcpyDtoDAsync_v2(data + 8, data, 4, nullptr));
  EXPECT_THAT(download(data, 3), ElementsAre(0x01010101, poison_word, 0x01010101));
}

TEST_F(Driver, ObjectsBelongToTheirContext) {
  const CUdeviceptr data = upload<uint32_t>({7});
  const CUstream stream = new_stream();
  const CUevent event = new_event();
  const CUfunction kernel = load(module_with(""));
  CUcontext other = nullptr;
  EXPECT_OK(cuCtxCreate_v2(&other, 0, 1));
  EXPECT_EQ(cuMemFree_v2(data), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuStreamSynchronize(stream), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuEventRecord(event, nullptr), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(launch(kernel, 0), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuMemsetD8Async(data, 0, 4, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuStreamWaitEvent(nullptr, event, 0));

  const CUdeviceptr copy = allocate(4);
  EXPECT_OK(cuMemcpyDtoDAsync_v2(copy, data, 4, nullptr));
  EXPECT_THAT(download(copy, 1), ElementsAre(7));
  int answer = 0;
  EXPECT_OK(cuPointerGetAttribute(&answer, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, copy + 3));
  EXPECT_EQ(answer, 1);
  EXPECT_OK(cuPointerGetAttribute(&answer, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, copy));
  EXPECT_EQ(answer, CU_MEMORYTYPE_DEVICE);
  EXPECT_EQ(cuPointerGetAttribute(&answer, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, copy + 4),
            CUDA_ERROR_INVALID_VALUE);

  EXPECT_OK(cuCtxDestroy_v2(other));
  EXPECT_OK(cuCtxGetCurrent(&other));
  EXPECT_EQ(other, context_);
  EXPECT_OK(cuStreamDestroy_v2(stream));
  EXPECT_EQ(cuStreamSynchronize(stream), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuStreamSynchronize(reinterpret_cast<CUstream>(event)), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Driver, ThePrimaryContextLivesWhileItIsRetained) {
  CUcontext primary = nullptr, again = nullptr;
  EXPECT_OK(cuDevicePrimaryCtxRetain(&primary, 0));
  EXPECT_OK(cuDevicePrimaryCtxRetain(&again, 0));
  EXPECT_EQ(primary, again);
  EXPECT_OK(cuCtxPushCurrent_v2(primary));
  allocate(4);
  EXPECT_OK(cuDevicePrimaryCtxRelease_v2(0));
  EXPECT_EQ(stand_in_live_allocations(), 1);
  EXPECT_OK(cuDevicePrimaryCtxRelease_v2(0));
  EXPECT_EQ(stand_in_live_allocations(), 0);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT_EQ(cuDevicePrimaryCtxRelease_v2(0), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_OK(cuCtxPopCurrent_v2(nullptr));
}

TEST_F(Driver, EachThreadHasItsOwnCurrentContextAndDefaultStream) {
  const CUdeviceptr counter = upload<uint32_t>({0});
  const CUfunction increment = load(module_with("red.global.add.u32 [%q0], 1;"));
  const auto work = [&] {
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_OK(cuCtxPushCurrent_v2(context_));
    for (int round = 0; round < 100; ++round)
      EXPECT_OK(launch(increment, counter, 2, 1, CU_STREAM_PER_THREAD));
    EXPECT_OK(cuCtxPopCurrent_v2(nullptr));
  };
  std::thread first(work), second(work);
  first.join();
  second.join();
  EXPECT_THAT(download(counter, 1, CU_STREAM_PER_THREAD), ElementsAre(0));
  EXPECT_THAT(download(counter, 1, CU_STREAM_LEGACY), ElementsAre(400));
}

}  // namespace
}  // namespace stand_in
