#include <thread>

#include "tests/cuda/stand_in/tests/fixture.h"

namespace stand_in {
namespace {

class Streams : public StandIn {
 protected:
  void set(uint32_t value, CUstream stream) { EXPECT_OK(cuMemsetD32Async(cell_, value, 1, stream)); }
  uint32_t get(CUstream stream) { return download(cell_, 1, stream)[0]; }

  void wait(CUstream waiting, CUstream awaited) {
    EXPECT_OK(cuEventRecord(event_, awaited));
    EXPECT_OK(cuStreamWaitEvent(waiting, event_, 0));
  }

  CUgraphExec end_capture(CUstream stream) {
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    EXPECT_OK(cuStreamEndCapture(stream, &graph));
    EXPECT_OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    EXPECT_OK(cuGraphDestroy(graph));
    return executable;
  }

  const CUdeviceptr cell_ = upload<uint32_t>({0});
  const CUstream first_ = new_stream(), second_ = new_stream();
  const CUevent event_ = new_event();
};

TEST_F(Streams, AMissingWaitShows) {
  set(1, first_);
  EXPECT_EQ(get(second_), 0);
  EXPECT_EQ(get(nullptr), 0);
  wait(second_, first_);
  set(2, first_);
  EXPECT_EQ(get(second_), 1);
}

TEST_F(Streams, UnorderedWorkRunsLatestFirst) {
  set(1, first_);
  set(2, second_);
  EXPECT_OK(cuStreamDestroy_v2(first_));
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_EQ(get(nullptr), 1);
}

TEST_F(Streams, TheLegacyStreamIsOrderedWithBlockingOnes) {
  const CUstream blocking = new_stream(CU_STREAM_DEFAULT);
  set(1, blocking);
  EXPECT_EQ(get(nullptr), 1);
  set(2, CU_STREAM_LEGACY);
  EXPECT_EQ(get(blocking), 2);
}

TEST_F(Streams, PageableMemoryIsStagedAndPinnedMemoryIsUsedLate) {
  uint32_t pageable = 1;
  EXPECT_OK(cuMemcpyHtoDAsync_v2(cell_, &pageable, 4, first_));
  pageable = 2;
  EXPECT_EQ(get(first_), 1);

  uint32_t *source = pinned_word(3), *target = pinned_word(0);
  EXPECT_OK(cuMemcpyHtoDAsync_v2(cell_, source, 4, first_));
  EXPECT_OK(cuMemcpyDtoHAsync_v2(target, cell_, 4, first_));
  *source = 4;
  EXPECT_EQ(*target, 0);
  EXPECT_OK(cuStreamSynchronize(first_));
  EXPECT_EQ(*target, 4);
}

TEST_F(Streams, FreeingWaitsForNothing) {
  set(1, first_);
  EXPECT_OK(cuMemFree_v2(cell_));
  EXPECT_EQ(cuStreamSynchronize(first_), CUDA_ERROR_ILLEGAL_ADDRESS);
  stand_in_clear_error();
}

TEST_F(Streams, AnUpdateOfAGraphLeavesEarlierLaunchesAlone) {
  CUdeviceptr other = upload<uint32_t>({10});
  CUdeviceptr target = cell_;
  void* parameters[] = {&target};
  CUDA_KERNEL_NODE_PARAMS kernel{
      load(module_with("red.global.add.u32 [%q0], 1;")), 1, 1, 1, 2, 1, 1, 0, parameters, nullptr};
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
  EXPECT_OK(cuGraphCreate(&graph, 0));
  EXPECT_OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  EXPECT_OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  EXPECT_OK(cuGraphLaunch(executable, first_));
  target = other;
  kernel.grid_x = 2;
  EXPECT_OK(cuGraphExecKernelNodeSetParams(executable, node, &kernel));
  EXPECT_OK(cuGraphLaunch(executable, first_));
  EXPECT_THAT(download(other, 1, first_), ElementsAre(14));
  EXPECT_EQ(get(first_), 2);
  EXPECT_OK(cuGraphDestroy(graph));
  EXPECT_EQ(cuGraphExecKernelNodeSetParams(executable, node, &kernel), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Streams, AnEventCompletesWhenAwaitedOrPolledLongEnough) {
  EXPECT_OK(cuEventQuery(event_));
  set(1, first_);
  EXPECT_OK(cuEventRecord(event_, first_));
  EXPECT_EQ(cuEventQuery(event_), CUDA_ERROR_NOT_READY);
  EXPECT_OK(cuEventSynchronize(event_));
  EXPECT_EQ(get(second_), 1);

  set(2, first_);
  EXPECT_OK(cuEventRecord(event_, first_));
  EXPECT_EQ(cuEventQuery(event_), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(cuEventQuery(event_), CUDA_ERROR_NOT_READY);
  EXPECT_OK(cuEventQuery(event_));
  EXPECT_EQ(get(second_), 2);
}

TEST_F(Streams, AGraphFreezesArgumentsButNotMemory) {
  uint32_t* source = pinned_word(10);
  const CUfunction increment = load(module_with("red.global.add.u32 [%q0], 1;"));
  EXPECT_OK(cuStreamBeginCapture_v2(first_, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_OK(cuMemcpyHtoDAsync_v2(cell_, source, 4, first_));
  EXPECT_OK(launch(increment, cell_, 3, 1, first_));
  const CUgraphExec graph = end_capture(first_);
  EXPECT_EQ(get(first_), 0);

  EXPECT_OK(cuGraphLaunch(graph, nullptr));
  EXPECT_EQ(get(nullptr), 13);
  EXPECT_OK(cuGraphLaunch(graph, second_));
  EXPECT_OK(cuGraphExecDestroy(graph));
  *source = 20;
  EXPECT_EQ(get(second_), 23);
  EXPECT_EQ(cuGraphLaunch(graph, second_), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Streams, AGraphFaultsOnMemoryFreedSinceItsCapture) {
  EXPECT_OK(cuStreamBeginCapture_v2(first_, CU_STREAM_CAPTURE_MODE_GLOBAL));
  set(1, first_);
  const CUgraphExec graph = end_capture(first_);
  EXPECT_OK(cuMemFree_v2(cell_));
  EXPECT_OK(cuGraphLaunch(graph, first_));
  EXPECT_EQ(cuStreamSynchronize(first_), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Streams, AnIllegalCallSpoilsTheCapture) {
  const CUstream blocking = new_stream(CU_STREAM_DEFAULT);
  const auto check = [&](CUresult expected, const auto& call) {
    EXPECT_OK(cuStreamBeginCapture_v2(blocking, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    EXPECT_EQ(call(), expected);
    EXPECT_EQ(cuMemsetD8Async(cell_, 0, 1, blocking), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    CUgraph graph = nullptr;
    EXPECT_EQ(cuStreamEndCapture(blocking, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT_EQ(get(blocking), 0);
  };
  CUdeviceptr host = 0;
  check(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [&] { return cuStreamSynchronize(blocking); });
  check(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [&] { return cuCtxSynchronize(); });
  check(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [&] { return cuMemAlloc_v2(&host, 4); });
  check(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [&] { return cuMemFree_v2(cell_); });
  check(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
        [&] { return cuMemcpyHtoDAsync_v2(cell_, &host, 4, blocking); });
  check(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, [&] { return cuMemsetD8Async(cell_, 0, 1, nullptr); });
  EXPECT_OK(cuEventRecord(event_, first_));
  check(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, [&] { return cuStreamWaitEvent(blocking, event_, 0); });
  check(CUDA_ERROR_CAPTURED_EVENT, [&] {
    EXPECT_OK(cuEventRecord(event_, blocking));
    return cuEventQuery(event_);
  });
  EXPECT_EQ(cuStreamBeginCapture_v2(nullptr, CU_STREAM_CAPTURE_MODE_RELAXED),
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

TEST_F(Streams, TheModeOfACaptureDecidesWhoMayAllocate) {
  const auto may_allocate = [&](CUstreamCaptureMode mode, bool elsewhere) {
    CUresult result = CUDA_ERROR_UNKNOWN;
    const auto attempt = [&] {
      CUdeviceptr address = 0;
      EXPECT_OK(cuCtxPushCurrent_v2(context_));
      result = cuMemAlloc_v2(&address, 4);
      EXPECT_OK(cuCtxPopCurrent_v2(nullptr));
    };
    EXPECT_OK(cuStreamBeginCapture_v2(first_, mode));
    elsewhere ? std::thread(attempt).join() : attempt();
    CUgraph graph = nullptr;
    EXPECT_EQ(cuStreamEndCapture(first_, &graph) == CUDA_SUCCESS, result == CUDA_SUCCESS);
    return result == CUDA_SUCCESS;
  };
  EXPECT_FALSE(may_allocate(CU_STREAM_CAPTURE_MODE_GLOBAL, true));
  EXPECT_TRUE(may_allocate(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, true));
  EXPECT_TRUE(may_allocate(CU_STREAM_CAPTURE_MODE_RELAXED, false));
}

TEST_F(Streams, AForkedCaptureMustJoin) {
  const auto fork = [&] {
    EXPECT_OK(cuStreamBeginCapture_v2(first_, CU_STREAM_CAPTURE_MODE_GLOBAL));
    wait(second_, first_);
    set(5, second_);
  };
  fork();
  CUgraph graph = nullptr;
  EXPECT_EQ(cuStreamEndCapture(first_, &graph), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  fork();
  wait(first_, second_);
  EXPECT_OK(cuGraphLaunch(end_capture(first_), first_));
  EXPECT_EQ(get(second_), 0);
  EXPECT_EQ(get(first_), 5);
}

}  // namespace
}  // namespace stand_in
